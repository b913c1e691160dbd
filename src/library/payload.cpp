#include "library/payload.hpp"

#include <bit>
#include <cmath>
#include <span>
#include <variant>

#include <fmt/args.h>
#include <fmt/format.h>

namespace warpcheck::library {
namespace {

using Value = std::variant<std::string, bool, int64_t, uint64_t, float, double>;

constexpr const char* kMissing = "...";

float from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  float magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) magnitude = std::ldexp(static_cast<float>(fraction), -24);
  if (exponent > 0 && exponent < 0x1F)
    magnitude = std::ldexp(static_cast<float>(fraction | 0x400), exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

Value scalar(unsigned type, wc_bits bits) {
  switch (type) {
    case WC_TYPE_BOOL:
      return bits != 0;
    case WC_TYPE_CHAR:
      if (bits >= ' ' && bits <= '~') return fmt::format("'{}'", static_cast<char>(bits));
      return fmt::format("'\\x{:02x}'", bits);
    case WC_TYPE_SIGNED:
      return static_cast<int64_t>(bits);
    case WC_TYPE_UNSIGNED:
      return static_cast<uint64_t>(bits);
    case WC_TYPE_HALF:
      return from_half(static_cast<uint16_t>(bits));
    case WC_TYPE_BFLOAT16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case WC_TYPE_FLOAT:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case WC_TYPE_DOUBLE:
      return std::bit_cast<double>(bits);
    case WC_TYPE_POINTER:
      return bits == 0 ? "nullptr" : fmt::format("{:#x}", bits);
    case WC_TYPE_OPAQUE:
      return fmt::format("<{}-byte object>", bits);
    default:
      return std::string();
  }
}

std::string text_of(const Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

// A pattern that does not suit its arguments must not cost the user their values.
std::string filled_in(const std::string& pattern, std::span<const Value> values) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const Value& value : values) std::visit([&](const auto& held) { arguments.push_back(held); }, value);
  try {
    return fmt::vformat(pattern, arguments);
  } catch (const fmt::format_error& error) {
    std::string text = pattern + " [" + error.what();
    for (const Value& value : values) text += "; " + text_of(value);
    return text + ']';
  }
}

class Reader {
 public:
  explicit Reader(const wc_record& record)
      : words_(record.payload, std::min<size_t>(record.payload_size, WC_PAYLOAD_WORDS)) {}

  bool at_end() const { return words_.empty(); }

  Value read(Payload::Field& field) {
    if (at_end()) return kMissing;
    const wc_word head = take(1)[0];
    const size_t size = head >> 16;
    field.type = head & 0xFF;
    field.role = head >> 8 & 0xFF;
    if (field.type == WC_TYPE_TEXT) return read_text(size);
    const std::span<const wc_word> halves = take(2);
    if (halves.size() < 2) return kMissing;
    field.bits = halves[0] | wc_bits{halves[1]} << 32;
    return field.type == WC_TYPE_FORMAT ? read_format(size) : scalar(field.type, field.bits);
  }

 private:
  std::span<const wc_word> take(size_t count) {
    const std::span<const wc_word> taken = words_.first(std::min(count, words_.size()));
    words_ = words_.subspan(taken.size());
    return taken;
  }

  std::string read_text(size_t size) {
    const std::span<const wc_word> words = take((size + 3) / 4);
    std::string text(std::min(size, words.size_bytes()), '\0');
    for (size_t at = 0; at < text.size(); ++at) text[at] = static_cast<char>(words[at / 4] >> (at % 4 * 8));
    return text;
  }

  std::string read_format(size_t size) {
    std::vector<Value> values(std::clamp<size_t>(size, 1, WC_PAYLOAD_WORDS));
    Payload::Field ignored;
    for (Value& value : values) value = read(ignored);
    return filled_in(text_of(values.front()), std::span(values).subspan(1));
  }

  std::span<const wc_word> words_;
};

}  // namespace

Payload::Payload(const wc_record& record) {
  for (Reader reader(record); !reader.at_end();) {
    Field& field = fields_.emplace_back();
    field.text = text_of(reader.read(field));
  }
}

const Payload::Field& Payload::field(unsigned role) const {
  static const Field& absent = *new Field;  // Records are still read after static destructors have run.
  for (const Field& field : fields_) {
    if (field.role == role) return field;
  }
  return absent;
}

std::vector<Payload::Field> Payload::fields(unsigned role) const {
  std::vector<Field> found = fields_;
  std::erase_if(found, [role](const Field& field) { return field.role != role; });
  return found;
}

}  // namespace warpcheck::library
