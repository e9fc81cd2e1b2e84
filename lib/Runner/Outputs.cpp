#include "Outputs.h"

#include "tile/Artifact/Draft.h"
#include "tile/Support/Concat.h"

#include "llvm/Support/Signals.h"

#include <deque>

using namespace tile;

static Error cannotWrite(const Output &output, std::string_view why) {
  return {concat("cannot write ", output.path, ": ", why), Error::Kind::System};
}

Status tile::saveOutputs(std::span<const Output> outputs) {
  std::deque<Draft> drafts;
  for (const Output &output : outputs) {
    Draft &draft = drafts.emplace_back(output.path);
    for (auto [other, otherDraft] : llvm::zip(outputs, drafts))
      if (!draft.path().empty() && otherDraft.target() == draft.target() &&
          other.array != output.array)
        return cannotWrite(output, "two arrays would go there");
    llvm::sys::RemoveFileOnSignal(draft.path());
    if (std::error_code error = draft.write(output.array->serialize()))
      return cannotWrite(output, error.message());
  }
  for (auto [output, draft] : llvm::zip(outputs, drafts))
    if (std::error_code error = draft.commit())
      return cannotWrite(output, error.message());
  return Success{};
}
