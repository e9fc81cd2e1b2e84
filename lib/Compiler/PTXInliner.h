// Turns a module of PTX into a block that can stand in the middle of a kernel.
//
// ptxas inlines a function only when it sees fit, and one call that it leaves
// serializes every wgmma of the kernel. So calls are expanded in the text,
// where braces keep each copy's registers and labels apart:
//
//   .func (.param .b32 r) f(.param .b32 a)
//   { ld.param.f32 %f1, [a]; st.param.f32 [r], %f1; ret; }
//
//   call (out), f, (in);     =>     { ld.local.f32 %f1, [in];
//                                     st.local.f32 [out], %f1; bra end; end: }
//
// Parameters become local variables, which ptxas keeps in registers unless
// there are very many. NVRTC leaves few calls: mostly those of double
// precision.
#pragma once

#include "tile/Support/Result.h"

#include "llvm/ADT/StringRef.h"

#include <string>

namespace tile {

struct InlinedPTX {
  /// Variables such as tables, to be declared once, outside any kernel.
  std::string globals;
  /// The kernel's body, in braces, with no call and no return in it.
  std::string block;
};

/// Code after this is a comment to the assembler, and code to the inliner.
inline constexpr llvm::StringLiteral deferredCode = "//tile:";

/// `module` must be valid, and have a kernel `entry` with no parameters. The
/// names of its variables get `prefix`. An error completes "the function ...".
Result<InlinedPTX> inlinePTX(llvm::StringRef module, llvm::StringRef entry,
                             llvm::StringRef prefix);

} // namespace tile
