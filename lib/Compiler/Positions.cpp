#include "Positions.h"

#include "tile/Support/Concat.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace tile;
using llvm::StringRef;

static constexpr std::string_view placeholder = "<position>";

/// Takes a string literal off the front of `text`, and returns its value.
static std::string takeString(StringRef &text) {
  std::string value;
  text = text.drop_front();
  while (!text.empty() && !text.consume_front("\"")) {
    bool isEscape = text.size() > 2 && text.consume_front("\\");
    uint8_t byte = text.front();
    if (isEscape && llvm::tryGetHexFromNibbles(text[0], text[1], byte))
      text = text.drop_front();
    else if (isEscape)
      byte = byte == 'n' ? '\n' : byte == 't' ? '\t' : byte;
    value += static_cast<char>(byte);
    text = text.drop_front();
  }
  return value;
}

/// Takes `:line:column` off the front of `text`, if it is there.
static std::optional<std::pair<unsigned, unsigned>>
takeLineAndColumn(StringRef &text) {
  StringRef rest = text;
  unsigned line = 0, column = 0;
  if (!rest.consume_front(":") || rest.consumeInteger(10, line) ||
      !rest.consume_front(":") || rest.consumeInteger(10, column))
    return std::nullopt;
  text = rest;
  return std::pair(line, column);
}

std::string Positions::hide(std::string_view ir) {
  llvm::StringMap<size_t> numbers;
  std::string hidden;
  for (StringRef text = ir; !text.empty();) {
    const char *start = text.begin();
    if (text.starts_with("//")) {
      text = text.substr(text.find('\n'));
    } else if (text.front() != '"') {
      text = text.substr(text.find_first_of("\"/", 1));
    } else if (std::string file = takeString(text);
               auto place = takeLineAndColumn(text)) {
      auto [known, isNew] = numbers.try_emplace(
          concat(file, ':', place->first, ':', place->second), numbers.size());
      if (isNew)
        positions.emplace_back(known->first());
      hidden += concat('"', placeholder, "\":", known->second, ":0");
      continue;
    }
    hidden.append(start, text.begin());
  }
  return hidden;
}

std::string Positions::restore(std::string message) const {
  for (size_t at = 0;
       (at = message.find(placeholder, at)) != std::string::npos;) {
    StringRef rest = StringRef(message).substr(at + placeholder.size());
    auto place = takeLineAndColumn(rest);
    size_t after = rest.size();
    if (place && place->first < positions.size())
      message.replace(at, message.size() - after - at, positions[place->first]);
    at = message.size() - after;
  }
  return message;
}
