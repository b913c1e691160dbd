#include "library/spelling.hpp"

#include <cctype>
#include <limits>

namespace warpcheck::library {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMostDoubtfulBrackets = 16;

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// The place of the literal's last character, or `at` if no literal starts there.
size_t skip_literal(std::string_view text, size_t at) {
  const char quote = text[at];
  if (quote != '"' && quote != '\'') return at;
  size_t word = at;
  while (word > 0 && (is_word_character(text[word - 1]) || text[word - 1] == '.')) --word;
  const bool follows_number = word < at && std::isdigit(static_cast<unsigned char>(text[word])) != 0;
  const bool follows_separator = word < at && word > 0 && text[word - 1] == '\'';
  if (quote == '\'' && (follows_number || follows_separator)) return at;
  if (quote == '"' && word < at && text[at - 1] == 'R') {
    const std::string closer = ')' + std::string(text.substr(at + 1, text.find('(', at) - at - 1)) + '"';
    const size_t end = text.find(closer, at);
    return end == kNowhere ? text.size() : end + closer.size() - 1;
  }
  for (++at; at < text.size() && text[at] != quote; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at;
}

// The places of the commas and angle brackets that are outside literals and the given brackets.
std::vector<size_t> outer_marks(std::string_view text, std::string_view openers, std::string_view closers) {
  std::vector<size_t> marks;
  int depth = 0;
  for (size_t at = 0; at < text.size(); at = skip_literal(text, at) + 1) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "->" || pair == "<<" || pair == "<=" || pair == ">=") {
      ++at;
    } else if (openers.find(text[at]) != kNowhere) {
      ++depth;
    } else if (closers.find(text[at]) != kNowhere) {
      --depth;
    } else if (depth == 0 && (text[at] == ',' || text[at] == '<' || text[at] == '>')) {
      marks.push_back(at);
    }
  }
  return marks;
}

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first == kNowhere ? "" : std::string(text.substr(first, text.find_last_not_of(' ') + 1 - first));
}

struct Reading {
  std::vector<size_t> commas;
  bool is_balanced = false;
  int oddities = 0;  // People write `a < b` with spaces and `x<1>` without.
};

// `templates` has a bit for each `<`, set if it opens template arguments.
Reading read_with(std::string_view text, const std::vector<size_t>& marks, size_t templates) {
  Reading reading;
  int depth = 0;
  for (const size_t at : marks) {
    if (text[at] == '<') {
      const bool opens = (templates & 1) != 0;
      templates >>= 1;
      depth += opens ? 1 : 0;
      reading.oddities += opens != (at > 0 && is_word_character(text[at - 1])) ? 1 : 0;
    } else if (text[at] == '>') {
      depth -= depth > 0 ? 1 : 0;
    } else if (depth == 0) {
      reading.commas.push_back(at);
    }
  }
  reading.is_balanced = depth == 0;
  return reading;
}

}  // namespace

std::string first_macro_argument(std::string_view list) {
  for (const size_t at : outer_marks(list, "(", ")")) {
    if (list[at] == ',') return trimmed(list.substr(0, at));
  }
  return trimmed(list);
}

std::vector<std::string> split_arguments(std::string_view list, size_t count) {
  const std::vector<size_t> marks = outer_marks(list, "([{", ")]}");
  size_t brackets = 0;
  size_t likeliest = 0;
  for (const size_t at : marks) {
    if (list[at] != '<' || brackets == std::numeric_limits<size_t>::digits) continue;
    likeliest |= size_t{at > 0 && is_word_character(list[at - 1])} << brackets++;
  }
  Reading best{.oddities = std::numeric_limits<int>::max()};
  const size_t readings = size_t{1} << std::min(brackets, kMostDoubtfulBrackets);
  for (size_t flipped = 0; flipped < readings && best.oddities > 0; ++flipped) {
    Reading reading = read_with(list, marks, likeliest ^ flipped);
    if (reading.is_balanced && reading.commas.size() + 1 == count && reading.oddities < best.oddities) {
      best = std::move(reading);
    }
  }
  if (!best.is_balanced) return {};

  std::vector<std::string> arguments;
  best.commas.push_back(list.size());
  size_t start = 0;
  for (const size_t end : best.commas) {
    arguments.push_back(trimmed(list.substr(start, end - start)));
    if (arguments.back().ends_with("...")) return {};
    start = end + 1;
  }
  return arguments;
}

}  // namespace warpcheck::library
