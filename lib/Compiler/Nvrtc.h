// NVIDIA's compiler for CUDA C++, which is opened when it is first needed.
#pragma once

#include "tile/Support/Result.h"

#include <string>
#include <vector>

namespace tile {

class Nvrtc {
public:
  /// The one that TILEWRIGHT_NVRTC names; or else the first of CUDA 12 or later
  /// in the toolkits that `ptxas` is looked for in, or on the system's paths.
  static Result<const Nvrtc *> open();

  /// PTX that the assembler has accepted. If there is none, the error is the
  /// log, in which `source` is called `fileName`.
  Result<std::string> compile(const std::string &source,
                              const std::string &fileName,
                              std::vector<std::string> flags) const;

  /// As in `13.0`.
  std::string version;

private:
  struct Program;
  using GetSize = int(Program *, size_t *);
  using GetText = int(Program *, char *);

  static Result<Nvrtc> open(const std::string &path);

  int (*createProgram)(Program **, const char *source, const char *name,
                       int headerCount, const char *const *headers,
                       const char *const *headerNames);
  int (*destroyProgram)(Program **);
  int (*compileProgram)(Program *, int flagCount, const char *const *flags);
  /// Null before CUDA 12.8, whose NVRTC runs to its end.
  int (*setFlowCallback)(Program *, int (*cancels)(void *, void *), void *);
  GetSize *getLogSize, *getPTXSize;
  GetText *getLog, *getPTX;
  const char *(*getErrorString)(int);
  /// Where its toolkit would keep `cuda_fp16.h`.
  std::vector<std::string> includeDirectories;
};

} // namespace tile
