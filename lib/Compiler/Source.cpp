#include "tile/Compiler/Source.h"

#include "tile/Support/Concat.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace tile;
using llvm::StringRef;

/// Whatever prints or walks an alias visits each of its uses of others, so
/// sixty lines that each double the last would take for ever.
static constexpr size_t expansionLimit = 1 << 16;

Error tile::nestedTooDeeply() {
  return {concat("the IR is nested more than ", nestingLimit, " levels deep")};
}

static bool isNameCharacter(char character) {
  return llvm::isAlnum(character) || StringRef("_$.").contains(character);
}

namespace {

/// Knows no more of the syntax than brackets and aliases. Text that misleads it
/// is not valid, and the parser stops there.
class DepthGauge {
public:
  explicit DepthGauge(StringRef text) : rest(text) {}

  Status measure() {
    while (!(rest = rest.ltrim()).empty()) {
      position = rest.begin();
      size_t depth = note(takeToken());
      if (depth > nestingLimit)
        return nestedTooDeeply();
      defined.depth = std::max(defined.depth, depth);
      if (!defining.empty() && defined.expansion > expansionLimit)
        return Error{concat("the alias ", defining.str(), " stands for over ",
                            expansionLimit, " uses of others")};
    }
    return Success{};
  }

  /// Of the last token.
  const char *position = nullptr;

private:
  struct Alias {
    size_t depth = 0, expansion = 0;
  };

  struct Level {
    char closer;
    bool isAffine;
    size_t depth;
  };

  size_t tokenSize() const {
    if (rest.starts_with("//"))
      return rest.find_first_of("\n\r");
    if (rest.starts_with("->") || rest.starts_with("<="))
      return 2;
    size_t size = 1;
    char first = rest.front();
    if (first == '"') {
      while (size < rest.size() && rest[size] != '"')
        size += rest[size] == '\\' ? 2 : 1;
      return size + 1;
    }
    bool isAlias = first == '#' || first == '!';
    if (isAlias || isNameCharacter(first))
      while (size < rest.size() &&
             (isNameCharacter(rest[size]) || (isAlias && rest[size] == '-')))
        ++size;
    return size;
  }

  StringRef takeToken() {
    StringRef token = rest.take_front(tokenSize());
    rest = rest.drop_front(token.size());
    return token;
  }

  /// Returns the depth that the token reaches.
  size_t note(StringRef token) {
    if (token.starts_with("//"))
      return 0;
    StringRef before = std::exchange(previous, token);
    Level &level = levels.back();
    if (size_t kind = StringRef("([{<").find(token.front());
        kind != StringRef::npos && token.size() == 1) {
      bool isAffine = level.isAffine || before.starts_with("affine_");
      // `loc(` only introduces a location.
      levels.push_back(
          {")]}>"[kind], isAffine, level.depth + (before == "loc" ? 0 : 1)});
      return levels.back().depth;
    }
    if (levels.size() > 1 && token.front() == level.closer) {
      levels.pop_back();
      return 0;
    }
    if (level.isAffine &&
        llvm::is_contained({"+", "-", "*", "mod", "floordiv", "ceildiv"},
                           token))
      return ++level.depth;

    if (levels.size() == 1)
      noteTopLevel(before, token);
    auto used = aliases.find(token);
    if (used == aliases.end())
      return 0;
    defined.expansion += 1 + used->second.expansion;
    return level.depth + used->second.depth;
  }

  /// A definition lasts until the next one, or until an operation.
  void noteTopLevel(StringRef before, StringRef token) {
    bool defines =
        token == "=" && (before.starts_with('#') || before.starts_with('!'));
    bool startsOperation = token == "module" || token == "func.func" ||
                           token == "%" || token == "\"builtin.module\"";
    if (!defines && !startsOperation)
      return;
    if (!defining.empty())
      aliases[defining] = defined;
    defining = defines ? before : "";
    defined = {};
  }

  StringRef rest, previous;
  llvm::SmallVector<Level> levels = {{0, false, 0}};
  llvm::DenseMap<StringRef, Alias> aliases;
  StringRef defining;
  Alias defined;
};

} // namespace

Result<std::string_view> tile::admitSource(std::string_view text,
                                           std::string_view name) {
  StringRef source = text;
  if (mlir::isBytecode({source, name}))
    return text;
  source.consume_front("\xEF\xBB\xBF");
  auto refuse = [&](const char *position, const std::string &why) {
    StringRef before(source.begin(), position - source.begin());
    return Error{concat(name, ':', before.count('\n') + 1, ':',
                        before.size() - before.rfind('\n'), ": error: ", why)};
  };

  if (llvm::hasUTF16ByteOrderMark({source.data(), source.size()}) ||
      source.take_front(2).contains('\0'))
    return refuse(source.begin(), "the text is UTF-16 or UTF-32; save it as "
                                  "UTF-8");
  DepthGauge gauge(source);
  if (Status shallow = gauge.measure(); !shallow)
    return refuse(gauge.position, shallow.error().message);
  return std::string_view(source);
}
