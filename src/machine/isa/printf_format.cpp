#include "machine/isa/printf_format.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace warpcheck::machine::isa {
namespace {

constexpr int kWidestField = 1 << 16;

struct Specification {
  std::string flags;
  int width = 0;
  int precision = -1;
  std::string length;
};

template <class Argument>
std::string printed(const Specification& specification, const std::string& conversion, Argument argument) {
  const std::string format = '%' + specification.flags + "*.*" + conversion;
  const auto print = [&](char* text, size_t size) {
    return std::snprintf(text, size, format.c_str(), specification.width, specification.precision, argument);
  };
  std::string text(std::max(print(nullptr, 0), 0), '\0');
  print(text.data(), text.size() + 1);
  return text;
}

std::string_view take_any_of(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

int take_number(std::string_view& text, const PrintfSource& source) {
  if (text.starts_with('*')) {
    text.remove_prefix(1);
    return std::clamp(static_cast<int>(source.next_argument(4)), -kWidestField, kWidestField);
  }
  int number = 0;
  for (const char digit : take_any_of(text, "0123456789"))
    number = std::min(number * 10 + (digit - '0'), kWidestField);
  return number;
}

// Takes what follows a percent sign.
std::string take_conversion(std::string_view& text, const PrintfSource& source) {
  const std::string_view start = text;
  Specification specification{.flags = std::string(take_any_of(text, "#0- +"))};
  specification.width = take_number(text, source);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    specification.precision = take_number(text, source);
  }
  // The device knows no z, j or t, and prints such a conversion as it stands.
  const std::string_view length = take_any_of(text, "hl");
  const std::string conversion(text.substr(0, 1));
  text.remove_prefix(conversion.size());
  const auto is_one_of = [&](std::string_view letters) {
    return !conversion.empty() && letters.find(conversion) != std::string_view::npos;
  };

  if (conversion == "%") return "%";
  if (is_one_of("eEfFgGaA"))
    return printed(specification, conversion, std::bit_cast<double>(source.next_argument(8)));
  if (conversion == "p")
    return printed(specification, conversion, reinterpret_cast<void*>(source.next_argument(8)));
  if (conversion == "s") {
    const uint64_t address = source.next_argument(8);
    const size_t longest = specification.precision < 0 ? SIZE_MAX : specification.precision;
    return printed(specification, conversion,
                   address == 0 ? "(null)" : source.string_at(address, longest).c_str());
  }
  if (!is_one_of("cdiouxX")) return '%' + std::string(start.substr(0, start.size() - text.size()));
  if (length.empty() || length[0] == 'h' || conversion == "c") {
    const char* modifier = conversion == "c" || length.empty() ? "" : length.size() == 1 ? "h" : "hh";
    // The device does not know hh either. It takes eight bytes for it, as it does for ll.
    return printed(specification, modifier + conversion,
                   static_cast<int>(source.next_argument(length == "hh" ? 8 : 4)));
  }
  return printed(specification, "ll" + conversion, static_cast<long long>(source.next_argument(8)));
}

}  // namespace

std::string format_printf(std::string_view format, const PrintfSource& source) {
  std::string text;
  for (size_t percent = format.find('%'); percent != std::string_view::npos; percent = format.find('%')) {
    text += format.substr(0, percent);
    format.remove_prefix(percent + 1);
    text += take_conversion(format, source);
  }
  return text += format;
}

}  // namespace warpcheck::machine::isa
