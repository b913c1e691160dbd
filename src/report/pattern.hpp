#pragma once

#include <regex.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace warpcheck::report {

// An extended regular expression.
class Pattern {
 public:
  // Throws std::invalid_argument.
  explicit Pattern(const std::string& text) {
    auto compiled = std::make_unique<regex_t>();
    if (regcomp(compiled.get(), text.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
      throw std::invalid_argument(text + " is no regular expression");
    compiled_ = {compiled.release(), [](regex_t* own) {
                   regfree(own);
                   delete own;
                 }};
  }

  bool is_in(const std::string& text) const {
    return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
  }

  // Puts a backslash before each special character.
  static std::string quoted(std::string_view text, std::string_view special = "\\^$.[]|()*+?{}") {
    std::string result;
    for (const char character : text)
      result += std::string(special.find(character) != std::string_view::npos ? "\\" : "") + character;
    return result;
  }

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace warpcheck::report
