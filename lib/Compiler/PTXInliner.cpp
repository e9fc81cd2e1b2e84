#include "PTXInliner.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Demangle/Demangle.h"

using namespace tile;
using llvm::SmallVector;
using llvm::StringRef;
using Tokens = llvm::ArrayRef<StringRef>;

/// Each element of a tile gets a copy, so a larger block would stall ptxas.
static constexpr size_t mostBlockBytes = 1 << 20;

/// Nothing says which threads make a call together, or on which elements.
static constexpr std::array collectiveInstructions = {
    "activemask", "bar", "barrier", "match", "redux", "shfl", "vote"};

static bool isWordCharacter(char c) {
  return llvm::isAlnum(c) || StringRef("_$%.").contains(c);
}

/// Words such as `ld.param.f32` and `%r1`, strings, and single other
/// characters. Comments are dropped.
static SmallVector<StringRef, 0> tokenize(StringRef text) {
  SmallVector<StringRef, 0> tokens;
  while (!text.empty()) {
    if (text.consume_front(deferredCode))
      continue;
    if (text.starts_with("//")) {
      text = text.substr(text.find('\n'));
    } else if (text.consume_front("/*")) {
      text = text.split("*/").second;
      tokens.push_back(" ");
    } else {
      StringRef token = text.take_while(isWordCharacter);
      if (text.starts_with('"'))
        token = text.take_front(text.drop_front().split('"').first.size() + 2);
      else if (token.empty())
        token = text.take_front();
      tokens.push_back(token);
      text = text.drop_front(token.size());
    }
  }
  return tokens;
}

static bool isName(StringRef token) {
  return llvm::isAlpha(token[0]) || token[0] == '_' || token[0] == '$';
}

/// Of a declaration or a call, the names that it lists.
static SmallVector<StringRef> namesIn(Tokens tokens) {
  return llvm::filter_to_vector(tokens, isName);
}

/// Takes the tokens before the first of `ends` off the front.
static Tokens takeUntil(Tokens &tokens, std::initializer_list<StringRef> ends) {
  Tokens taken = tokens.take_until(
      [&](StringRef token) { return llvm::is_contained(ends, token); });
  tokens = tokens.drop_front(taken.size());
  return taken;
}

/// Takes a block off the front, and returns what is between its braces.
static Tokens takeBlock(Tokens &tokens) {
  size_t size = 0;
  for (int depth = 0; size < tokens.size() && (size == 0 || depth > 0); ++size)
    depth += int{tokens[size] == "{"} - int{tokens[size] == "}"};
  Tokens block = tokens.take_front(size);
  tokens = tokens.drop_front(size);
  return block.drop_front().drop_back(size > 1 ? 1 : 0);
}

namespace {

/// A function's heading and a call have one form: `(result) name (parameters)`.
struct Heading {
  explicit Heading(Tokens tokens) {
    while (!tokens.empty() && name.empty()) {
      if (tokens.front() == "(")
        variables = namesIn(takeUntil(tokens, {")"}));
      else if (StringRef token = tokens.consume_front();
               isName(token) || token.starts_with('%'))
        name = token;
    }
    llvm::append_range(variables, namesIn(takeUntil(tokens, {")"})));
  }

  StringRef name;
  /// The result, if there is one, and then the parameters.
  SmallVector<StringRef> variables;
};

class Inliner {
public:
  explicit Inliner(StringRef prefix) : prefix(prefix) {}

  Result<InlinedPTX> run(Tokens module, StringRef entry) {
    while (!module.empty())
      readDeclaration(module);
    for (Tokens variable : variables) {
      for (StringRef token : variable)
        output.globals += spell(token, globalNames);
      output.globals += ";\n";
    }
    if (Status status = expand(entry, {}); !status)
      return status.error();
    return std::move(output);
  }

private:
  using Names = llvm::StringMap<std::string>;

  struct Function {
    SmallVector<StringRef> variables;
    Tokens body;
    bool isBeingExpanded = false;
  };

  void readDeclaration(Tokens &module) {
    if (llvm::is_contained({".version", ".target", ".address_size"},
                           module.front())) {
      std::ignore = takeUntil(module, {"\n"});
      return;
    }
    // Linkage means nothing once all is in one place.
    StringRef first = module.front();
    if (llvm::isSpace(first[0]) ||
        llvm::is_contained({";", ".visible", ".weak", ".extern"}, first)) {
      module.consume_front();
    } else if (first == ".func" || first == ".entry") {
      Heading heading(takeUntil(module, {"{", ";"}));
      if (!module.empty() && module.front() == "{")
        functions[heading.name] = {heading.variables, takeBlock(module)};
    } else {
      Tokens variable = takeUntil(module, {";"});
      if (const auto *name = llvm::find_if(variable, isName);
          name != variable.end() && first != ".shared") {
        globalNames[*name] = (prefix + *name).str();
        variables.push_back(variable);
      }
    }
  }

  static std::string spell(StringRef token, const Names &names) {
    auto renamed = names.find(token);
    return renamed == names.end() ? token.str() : renamed->second;
  }

  Status expand(StringRef name, llvm::ArrayRef<std::string> arguments) {
    auto found = functions.find(name);
    if (name.starts_with('%'))
      return Error{"calls through a pointer, which cannot be inlined"};
    if (found == functions.end() || found->second.isBeingExpanded)
      return Error{"calls '" + llvm::demangle(name) + "'" +
                   (found == functions.end() ? "" : " recursively") +
                   ", which cannot be inlined"};
    if (output.block.size() > mostBlockBytes)
      return Error{"is too large to be inlined"};

    Function &function = found->second;
    Names names = globalNames;
    for (auto [variable, argument] : llvm::zip(function.variables, arguments))
      names[variable] = argument;
    function.isBeingExpanded = true;
    Status status = copy(function.body, std::move(names));
    function.isBeingExpanded = false;
    return status;
  }

  Status copy(Tokens body, Names names) {
    std::string scope = (prefix + llvm::Twine(scopes++) + "_").str();
    std::string &text = output.block;
    text += "{";
    while (!body.empty()) {
      StringRef token = body.consume_front();
      SmallVector<StringRef> parts;
      token.split(parts, '.');
      if (llvm::is_contained(llvm::drop_begin(parts), "shared"))
        return Error{"uses shared memory, all of which belongs to the kernel"};
      if (llvm::is_contained(collectiveInstructions, parts[0]) &&
          parts.size() > 1)
        return Error{"uses '" + token.str() +
                     "', but must not depend on other threads"};
      if (parts[0] == "call") {
        Heading call(takeUntil(body, {";"}));
        body = body.drop_front(body.empty() ? 0 : 1);
        auto arguments = llvm::map_to_vector(
            call.variables, [&](StringRef name) { return spell(name, names); });
        if (Status status = expand(call.name, arguments); !status)
          return status;
      } else if (parts[0] == "ret") {
        text += "bra " + scope + "end";
      } else if (parts.size() > 1 && parts[1] == "param") {
        // A callee has variables of the same names, which must not hide these.
        if (const auto *name = llvm::find_if(body, isName);
            token == ".param" && name != body.end())
          names[*name] = scope + name->str();
        parts[1] = "local";
        text += llvm::join(parts, ".");
      } else {
        text += spell(token, names);
      }
    }
    text += scope + "end:\n}\n";
    return Success{};
  }

  StringRef prefix;
  llvm::StringMap<Function> functions;
  SmallVector<Tokens> variables;
  Names globalNames;
  unsigned scopes = 0;
  InlinedPTX output;
};

} // namespace

Result<InlinedPTX> tile::inlinePTX(StringRef module, StringRef entry,
                                   StringRef prefix) {
  return Inliner(prefix).run(tokenize(module), entry);
}
