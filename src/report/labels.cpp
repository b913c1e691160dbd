#include "report/labels.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace warpcheck::report {
namespace {

std::string tuple_of(const std::vector<int64_t>& numbers) {
  return fmt::format("({}{})", fmt::join(numbers, ", "), numbers.size() == 1 ? "," : "");
}

// The axis with the longest stride takes whatever lies beyond the array. Empty if no index leads there.
std::vector<int64_t> index_of(const ArrayLabel& array, int64_t element) {
  std::vector<size_t> axes(array.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  const bool has_long_axis = std::ranges::any_of(array.shape, [](int64_t size) { return size > 1; });
  std::erase_if(axes, [&](size_t axis) {
    return array.strides[axis] == 0 || (has_long_axis && array.shape[axis] <= 1);
  });
  std::ranges::sort(axes, std::greater(), [&](size_t axis) { return std::abs(array.strides[axis]); });
  std::vector<int64_t> index(array.shape.size());
  // A reversed axis is counted from its lowest address.
  for (const size_t axis : axes)
    element -= std::min<int64_t>(array.strides[axis], 0) * (array.shape[axis] - 1);
  for (const size_t axis : axes) {
    const int64_t stride = std::abs(array.strides[axis]);
    const int64_t steps = element / stride - (element % stride < 0 ? 1 : 0);
    element -= steps * stride;
    index[axis] = array.strides[axis] > 0 ? steps : array.shape[axis] - 1 - steps;
  }
  return element == 0 ? index : std::vector<int64_t>();
}

void reword(std::string& text, const LaunchLabels& labels) {
  for (const auto& [phrase, replacement] : labels.wording) {
    if (const size_t at = text.find(phrase); at != std::string::npos)
      text.replace(at, phrase.size(), replacement);
  }
}

}  // namespace

LaunchLabels parse_labels(std::string_view json) {
  const auto parts = nlohmann::json::parse(json);
  const nlohmann::json& dialect = parts.at(0);
  LaunchLabels labels{dialect.at(0), dialect.at(1), dialect.at(2), dialect.at(3), dialect.at(4), {},
                      parts.at(2)};
  for (const nlohmann::json& fields : parts.at(1)) {
    const ArrayLabel& array = labels.arrays.emplace_back(
        ArrayLabel{fields.at(0), fields.at(1), fields.at(2), fields.at(3), fields.at(4), fields.at(5)});
    if (array.element_size == 0 || array.shape.size() != array.strides.size())
      throw std::invalid_argument("the layout of " + array.name + " is impossible");
  }
  return labels;
}

void explain_element(Finding& finding, const LaunchLabels& labels, const ArrayLabel& array,
                     const std::string& name, int64_t element) {
  const std::vector<int64_t> index = index_of(array, element);
  const std::string subscript = fmt::format("[{}]", fmt::join(index, ", "));
  finding.notes.push_back(
      fmt::format("{} {}{} {} {} with shape {} and strides {}",
                  index.empty() ? fmt::format("offset {} from", element) : "index " + subscript + " of",
                  name.empty() ? "" : '`' + name + "`, ", array.type.starts_with("int") ? "an" : "a",
                  array.type, labels.word_for_array, tuple_of(array.shape), tuple_of(array.strides)));
  if (!name.empty()) finding.details["parameter"] = name;
  finding.details["dtype"] = array.type;
  finding.details["shape"] = tuple_of(array.shape);
  finding.details["strides"] = tuple_of(array.strides);
  if (!index.empty()) finding.details["subscript"] = subscript;
}

void apply_labels(Finding& finding, const LaunchLabels& labels) {
  reword(finding.help, labels);
  for (std::string& note : finding.notes) reword(note, labels);
  if (labels.word_for_block != "block") finding.details["word_for_block"] = labels.word_for_block;
  for (const auto& [name, text] : labels.facts) {
    finding.notes.push_back(fmt::format("{}: {}", name, text));
    finding.details.try_emplace(name, text);
  }
}

}  // namespace warpcheck::report
