#include "Call.h"

#include "tile/Compiler/ToolProcess.h"
#include "tile/Support/Concat.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace tile;
using llvm::StringRef;

std::optional<Argument> tile::parseScalar(StringRef word) {
  if (word.equals_insensitive("true") || word.equals_insensitive("false"))
    return int64_t{word.equals_insensitive("true")};
  if (int64_t integer = 0; !word.getAsInteger(10, integer))
    return integer;
  if (double number = 0; !word.empty() && llvm::to_float(word, number))
    return number;
  return std::nullopt;
}

Status Call::loadArray(size_t index, const std::string &path) {
  // A file that is named twice is one array, as it would be in Python.
  for (const Output &file : files)
    if (file.array && llvm::sys::fs::equivalent(file.path, path))
      files[index].array = file.array;
  if (!files[index].array) {
    auto file = tool::read(path);
    if (!file)
      return file.error();
    Result<NpyArray> array =
        NpyArray::parse((*file)->getBuffer(), parameters[index].dtype);
    if (!array)
      return Error{concat("cannot read ", path, ": ", array.error().message)};
    files[index].array = &arrays.emplace_back(std::move(*array));
  }
  files[index].path = path;
  arguments.emplace_back(files[index].array->view());
  return Success{};
}

Status Call::load(llvm::ArrayRef<std::string> words) {
  if (words.size() != parameters.size()) {
    auto names = llvm::map_to_vector(
        parameters, [](const Parameter &parameter) { return parameter.name; });
    return Error{concat("the kernel takes ", parameters.size(), " arguments (",
                        llvm::join(names, ", "), "), but is given ",
                        words.size())};
  }
  files.resize(parameters.size());
  for (auto [index, parameter, word] : llvm::enumerate(parameters, words)) {
    if (parameter.isArray) {
      if (Status status = loadArray(index, word); !status)
        return status;
    } else if (std::optional<Argument> scalar =
                   parseScalar(StringRef(word).trim())) {
      arguments.push_back(*scalar);
    } else {
      return Error{concat("'", parameter.name, "' is a number, not ", word)};
    }
  }
  return Success{};
}

Status Call::redirect(llvm::ArrayRef<std::string> requests) {
  for (StringRef request : requests) {
    auto [name, path] = request.split('=');
    auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (path.empty() || found == parameters.end() || !found->written)
      return Error{concat("--output takes <array>=<file>, for an array that "
                          "the kernel writes, not ",
                          request.str())};
    files[found - parameters.begin()].path = path;
  }
  for (auto [parameter, file] : llvm::zip(parameters, files))
    if (parameter.written && file.path == "-")
      return Error{concat("'", parameter.name,
                          "' is written, and needs a file: use --output")};
  return Success{};
}

Status Call::save() const {
  std::vector<Output> outputs;
  for (auto [parameter, file] : llvm::zip(parameters, files))
    if (parameter.written && file.array)
      outputs.push_back(file);
  return saveOutputs(outputs);
}
