// PTX as it is being written, with fresh registers and labels for one function.
#pragma once

#include <array>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "ptx/body.hpp"

namespace warpcheck::rewrite {

inline constexpr const char* kExtraParameter = "wc_extra";

class Text {
 public:
  template <class... Values>
  void add(fmt::format_string<Values...> statement, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), statement, std::forward<Values>(values)...);
    text_ += '\n';
  }
  // Writes an instruction whose result is a fresh register of so many bits, and returns that.
  template <class... Inputs>
  std::string make(int bits, std::string_view mnemonic, const Inputs&... inputs) {
    std::string result = fresh(bits);
    text_.append(mnemonic).append(" ").append(result);
    (fmt::format_to(std::back_inserter(text_), ", {}", inputs), ...);
    text_ += ";\n";
    return result;
  }
  std::string extra_word(size_t offset) {
    return make(64, "ld.param.u64", fmt::format("[{}+{}]", kExtraParameter, offset));
  }

  std::string fresh(int bits) { return fmt::format("%wc_{}_{}", bits, counts_[bits / 32]++); }
  std::string fresh_label() { return fmt::format("$wc_{}", labels_++); }
  std::string fresh_declarations() const {
    return fmt::format(".reg .pred %wc_1_<{}>;\n.reg .b32 %wc_32_<{}>;\n.reg .b64 %wc_64_<{}>;\n",
                       counts_[0] + 1, counts_[1] + 1, counts_[2] + 1);
  }

  std::string take() { return std::exchange(text_, {}); }
  void append(std::string_view text) { text_ += text; }

 private:
  std::string text_;
  std::array<uint32_t, 3> counts_{};
  uint32_t labels_ = 0;
};

}  // namespace warpcheck::rewrite
