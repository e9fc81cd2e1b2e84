#include "CrashGuard.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"

#include <cstring>
#include <mutex>

using namespace tile;

static thread_local std::string fatalError;

static void onFatalError(void *, const char *reason, bool) {
  if (!llvm::CrashRecoveryContext::GetCurrent())
    llvm::errs() << "LLVM: " << reason << "\n";
  fatalError = reason;
  std::abort();
}

namespace {

/// The process's signals are its own again once no thread is compiling.
class BorrowedSignals {
public:
  BorrowedSignals() {
    std::scoped_lock lock(mutex);
    if (borrowers++ == 0) {
      llvm::CrashRecoveryContext::Enable();
      llvm::install_fatal_error_handler(onFatalError);
    }
  }
  BorrowedSignals(const BorrowedSignals &) = delete;

  ~BorrowedSignals() {
    std::scoped_lock lock(mutex);
    if (--borrowers == 0) {
      llvm::remove_fatal_error_handler();
      llvm::CrashRecoveryContext::Disable();
    }
  }

private:
  static inline std::mutex mutex;
  static inline int borrowers = 0;
};

} // namespace

std::optional<std::string> tile::catchCrash(llvm::function_ref<void()> work) {
  BorrowedSignals signals;
  fatalError.clear();
  llvm::CrashRecoveryContext recovery;
  if (recovery.RunSafely(work))
    return std::nullopt;
  // As in a shell, the code is 128 more than the signal.
  return fatalError.empty() ? strsignal(recovery.RetCode - 128) : fatalError;
}
