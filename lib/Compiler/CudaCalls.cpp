#include "CudaCalls.h"

#include "Nvrtc.h"
#include "PTXInliner.h"
#include "tile/Dialect/PTX/IR/Ops.h"
#include "tile/Dialect/Tile/IR/CudaCalls.h"
#include "tile/Support/Concat.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace mlir;
using namespace tile;

static constexpr std::string_view entryName = "tilewright_entry";

/// Every value travels as the bits of a register of 32 or 64.
static int registerBits(DType dtype) { return bytesOf(dtype) == 8 ? 64 : 32; }

static std::string_view constraintFor(DType dtype) {
  return registerBits(dtype) == 64 ? "l" : "r";
}

static std::string cppType(DType dtype) {
  if (dtype == DType::Bool)
    return "bool";
  if (isFloat(dtype))
    return dtype == DType::Float32 ? "float" : "double";
  constexpr std::array names = {"char", "short", "int", "long long"};
  return concat(isUnsigned(dtype) ? "unsigned " : "signed ",
                names[llvm::Log2_32(bytesOf(dtype))]);
}

/// The name of operand `index` of the assembly, of which the result is 0.
static std::string portName(size_t index) {
  return concat("tilewright_port", index);
}

/// The source, with a kernel that calls the function once. That kernel reads
/// and writes registers that exist only where it is inlined.
static std::string wrap(const CudaFunction &function) {
  auto constraint = [](DType dtype) {
    return isFloat(dtype) ? (dtype == DType::Float32 ? "f" : "d")
                          : constraintFor(dtype);
  };
  auto carrier = [](DType dtype) {
    return cppType(bytesOf(dtype) < 4 ? DType::Int32 : dtype);
  };
  auto move = [](DType dtype, const std::string &operands) {
    return concat("asm volatile(\"", deferredCode.str(), " mov.b",
                  registerBits(dtype), ' ', operands, ";\\n\"");
  };

  std::string body;
  SmallVector<std::string> arguments;
  for (auto [index, dtype] : llvm::enumerate(function.parameters)) {
    std::string port = portName(index + 1);
    body += concat(carrier(dtype), ' ', port, "; ", move(dtype, "%0, " + port),
                   " : \"=", constraint(dtype), "\"(", port, "));\n");
    arguments.push_back(concat('(', cppType(dtype), ')', port));
  }
  DType dtype = function.result;
  return concat(function.source, "\n\n#line 1 \"the call from the kernel\"\n",
                "extern \"C\" __global__ void ", entryName, "() {\n", body,
                cppType(dtype), ' ', portName(0), " = ", function.name, '(',
                llvm::join(arguments, ", "), ");\n",
                move(dtype, portName(0) + ", %0"), " :: \"", constraint(dtype),
                "\"((", carrier(dtype), ')', portName(0), "));\n}\n");
}

static Result<InlinedPTX> compileFunction(const CudaFunction &function,
                                          const std::string &prefix,
                                          const Options &options) {
  Result<const Nvrtc *> nvrtc = Nvrtc::open();
  if (!nvrtc)
    return nvrtc.error();
  std::string subject = concat("the function '", function.name, "' ");
  if (function.source.find('\0') != std::string::npos)
    return Error{subject + "has a null character in its source"};
  // The user's own headers would be no part of the cache's key.
  if (llvm::Regex(
          R"(^[[:blank:]]*#[[:blank:]]*include[[:blank:]]*["<](/|\.\./))",
          llvm::Regex::Newline)
          .match(function.source))
    return Error{subject + "includes a header from outside the toolkit, whose "
                           "edits would go unseen; put its text in the source"};
  Result<std::string> ptx = (*nvrtc)->compile(
      wrap(function), function.name + ".cu",
      {"--gpu-architecture=" + options.target, "--std=c++17",
       "--device-as-default-execution-space", "--no-source-include",
       options.exact ? "--fmad=false" : "--fmad=true"});
  if (!ptx)
    return Error{concat(subject, "does not compile:\n",
                        StringRef(ptx.error().message).trim().str()),
                 ptx.error().kind};
  Result<InlinedPTX> inlined = inlinePTX(*ptx, entryName, prefix);
  return inlined ? inlined : Error{subject + inlined.error().message};
}

namespace {

/// One function, as the inline assembly that each of its calls becomes.
struct Assembly {
  Assembly(const CudaFunction &function, StringRef block) {
    // The block may hide the kernel's registers, so operands stay outside it.
    auto bits = [](DType dtype) {
      return concat(".b", registerBits(dtype), ' ');
    };
    text = concat("{ .reg ", bits(function.result), portName(0), ";\n");
    constraints = concat('=', constraintFor(function.result));
    for (auto [index, dtype] : llvm::enumerate(function.parameters)) {
      std::string port = portName(index + 1);
      text += concat(".reg ", bits(dtype), port, "; mov", bits(dtype), port,
                     ", $", index + 1, ";\n");
      constraints += concat(',', constraintFor(dtype));
    }
    text += llvm::join(llvm::split(block, '$'), "$$");
    text += concat("mov", bits(function.result), "$0, ", portName(0), "; }");
  }

  std::string text, constraints;
};

} // namespace

static Value resize(ImplicitLocOpBuilder &builder, Value value, Type type) {
  unsigned from = value.getType().getIntOrFloatBitWidth();
  unsigned to = type.getIntOrFloatBitWidth();
  if (from < to)
    return LLVM::ZExtOp::create(builder, type, value);
  if (from > to)
    return LLVM::TruncOp::create(builder, type, value);
  return builder.createOrFold<LLVM::BitcastOp>(type, value);
}

static void replaceCall(ptx::CudaCallOp call, const Assembly &assembly) {
  ImplicitLocOpBuilder builder(call.getLoc(), call);
  auto wordFor = [&](Type type) {
    return builder.getIntegerType(registerBits(dtypeOf(type)));
  };
  auto words = llvm::map_to_vector(call.getArguments(), [&](Value value) {
    return resize(builder, value, wordFor(value.getType()));
  });
  auto word = LLVM::InlineAsmOp::create(
      builder, wordFor(call.getType()), words, assembly.text,
      assembly.constraints, /*has_side_effects=*/false,
      /*is_align_stack=*/false, LLVM::TailCallKind::None,
      LLVM::AsmDialectAttr(), ArrayAttr());
  call.replaceAllUsesWith(resize(builder, word.getRes(), call.getType()));
  call.erase();
}

Result<bool> tile::inlineCudaCalls(Session &session, ModuleOp module,
                                   const Options &options) {
  SmallVector<ptx::CudaCallOp> calls;
  module.walk([&](ptx::CudaCallOp call) { calls.push_back(call); });

  std::map<CudaFunction, Assembly> compiled;
  SmallVector<StringRef> globals;
  for (ptx::CudaCallOp call : calls) {
    CudaFunction function = calleeOf(call);
    if (!compiled.contains(function)) {
      Result<InlinedPTX> code = compileFunction(
          function, concat("$cuda", compiled.size(), '_'), options);
      if (!code) {
        emitError(call.getLoc(), code.error().message);
        return session.takeError(code.error().kind);
      }
      compiled.try_emplace(function, function, code->block);
      globals.push_back(StringAttr::get(call.getContext(), code->globals));
    }
    replaceCall(call, compiled.at(function));
  }
  if (!calls.empty())
    module->setAttr(LLVM::LLVMDialect::getModuleLevelAsmAttrName(),
                    Builder(module).getStrArrayAttr(globals));
  return !calls.empty();
}

std::string tile::cudaCompilerFor(std::string_view ir) {
  if (!StringRef(ir).contains(".cuda_call"))
    return {};
  Result<const Nvrtc *> nvrtc = Nvrtc::open();
  return nvrtc ? (*nvrtc)->version : "";
}
