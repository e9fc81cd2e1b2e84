#include "Npy.h"

#include "tile/Support/Concat.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <bit>

using namespace tile;
using llvm::StringRef;

namespace {

struct Description {
  std::optional<StringRef> type;
  std::optional<bool> fortranOrder;
  std::optional<std::vector<int64_t>> shape;
};

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
class DictionaryParser {
public:
  explicit DictionaryParser(StringRef text) : rest(text) {}

  Result<Description> parse() {
    bool valid = take("{") && parseList("}", [&] { return parseEntry(); });
    if (!description.type && take("["))
      return Error{"its elements are records"};
    if (!valid || !rest.trim().empty() || !description.type ||
        !description.fortranOrder || !description.shape)
      return Error{"its header is malformed"};
    return description;
  }

private:
  bool take(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  bool parseList(StringRef close, llvm::function_ref<bool()> parseItem) {
    while (!take(close)) {
      if (!parseItem())
        return false;
      if (!take(","))
        return take(close);
    }
    return true;
  }

  std::optional<StringRef> parseString() {
    for (StringRef quote : {"'", "\""})
      if (take(quote) && rest.contains(quote)) {
        StringRef text;
        std::tie(text, rest) = rest.split(quote);
        return text;
      }
    return std::nullopt;
  }

  bool parseExtent() {
    int64_t extent = 0;
    rest = rest.ltrim();
    if (rest.consumeInteger(10, extent) || extent < 0)
      return false;
    take("L"); // Python 2 wrote this after a long integer.
    description.shape->push_back(extent);
    return true;
  }

  bool parseEntry() {
    std::optional<StringRef> key = parseString();
    if (!key || !take(":"))
      return false;
    if (key == "descr") {
      description.type = parseString();
      return description.type.has_value();
    }
    if (key == "fortran_order") {
      description.fortranOrder = take("True");
      return *description.fortranOrder || take("False");
    }
    description.shape.emplace();
    return key == "shape" && take("(") &&
           parseList(")", [&] { return parseExtent(); });
  }

  StringRef rest;
  Description description;
};

std::optional<DType> dtypeOf(StringRef code, DType wanted) {
  if (code == "V1" && isFloat(wanted) && bytesOf(wanted) == 1)
    return wanted;
  return llvm::StringSwitch<std::optional<DType>>(code)
      .Case("b1", DType::Bool)
      .Case("i1", DType::Int8)
      .Case("i2", DType::Int16)
      .Case("i4", DType::Int32)
      .Case("i8", DType::Int64)
      .Case("u1", DType::UInt8)
      .Case("u2", DType::UInt16)
      .Case("u4", DType::UInt32)
      .Case("u8", DType::UInt64)
      .Case("f1", DType::Float8E5M2)
      .Case("f2", DType::Float16)
      .Case("f4", DType::Float32)
      .Case("f8", DType::Float64)
      // NumPy saves the bfloat16 of ml_dtypes as two opaque bytes.
      .Case("V2", DType::BFloat16)
      .Default(std::nullopt);
}

/// The header's dictionary, which the elements follow.
Result<StringRef> findDictionary(StringRef file) {
  if (!file.consume_front("\x93NUMPY"))
    return Error{"it is not a .npy file"};
  Error truncated{"it ends within its header"};
  if (file.size() < 6)
    return truncated;
  int major = static_cast<uint8_t>(file[0]);
  if (major < 1 || major > 3)
    return Error{concat("its format has version ", major, ", not 1, 2 or 3")};
  size_t length = major == 1 ? llvm::support::endian::read16le(file.data() + 2)
                             : llvm::support::endian::read32le(file.data() + 2);
  file = file.drop_front(major == 1 ? 4 : 6);
  if (file.size() < length)
    return truncated;
  return file.take_front(length);
}

void reverseElements(llvm::MutableArrayRef<char> bytes, DType dtype) {
  for (size_t size = bytesOf(dtype); !bytes.empty();
       bytes = bytes.drop_front(size))
    std::ranges::reverse(bytes.take_front(size));
}

} // namespace

Result<NpyArray> NpyArray::parse(StringRef file, DType wanted) {
  Result<StringRef> dictionary = findDictionary(file);
  if (!dictionary)
    return dictionary.error();
  Result<Description> description = DictionaryParser(*dictionary).parse();
  if (!description)
    return description.error();
  StringRef type = *description->type;
  std::optional<DType> dtype = dtypeOf(type.ltrim("<>|="), wanted);
  if (!dtype)
    return Error{concat("a kernel cannot take its dtype '", type.str(), "'")};

  NpyArray result;
  result.header.assign(file.begin(), dictionary->end());
  result.swapsBytes =
      type.starts_with(std::endian::native == std::endian::little ? ">" : "<");
  ArrayView &array = result.array;
  array.dtype = *dtype;
  array.shape = *description->shape;

  size_t rank = array.shape.size();
  array.strides.resize(rank);
  int64_t bytes = bytesOf(*dtype);
  for (size_t i = 0; i < rank; ++i) {
    size_t axis = *description->fortranOrder ? i : rank - 1 - i;
    array.strides[axis] = bytes / bytesOf(*dtype);
    if (llvm::MulOverflow(bytes, std::max<int64_t>(array.shape[axis], 1),
                          bytes))
      return Error{"its shape is too large"};
  }
  if (llvm::is_contained(array.shape, 0))
    bytes = 0;
  StringRef data = file.drop_front(result.header.size());
  if (std::ssize(data) != bytes)
    return Error{
        concat("its shape takes ", bytes, " bytes, but it has ", data.size())};

  result.elements = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      bytes, "", llvm::Align(256));
  if (!result.elements)
    return Error{"it does not fit in memory", Error::Kind::System};
  array.data = result.elements->getBufferStart();
  llvm::copy(data, result.elements->getBufferStart());
  if (result.swapsBytes)
    reverseElements(result.elements->getBuffer(), *dtype);
  return result;
}

std::string NpyArray::serialize() const {
  std::string file = header;
  file.append(elements->getBufferStart(), elements->getBufferSize());
  if (swapsBytes)
    reverseElements({&file[header.size()], elements->getBufferSize()},
                    array.dtype);
  return file;
}
