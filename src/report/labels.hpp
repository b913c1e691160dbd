// What a launcher in another language says of a launch, so that its findings speak that language.
#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

struct ArrayLabel {
  std::string name;
  uint64_t address = 0;
  std::string type;
  uint32_t element_size = 1;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // In elements.
};

struct LaunchLabels {
  std::string word_for_array;
  std::string word_for_block;
  std::vector<std::array<std::string, 2>> wording;  // Phrases of notes and help, with their replacements.
  bool replicates = false;                          // The compiler gives one element to several threads.
  std::vector<ArrayLabel> arrays;                   // In the order of the kernel's parameters.
  std::map<std::string, std::string> facts;
};

// Reads what python/warpcheck/labels.py writes. Throws if it is anything else.
LaunchLabels parse_labels(std::string_view json);

// Adds the array's layout, and the index of the element that lies so many elements from its first.
void explain_element(Finding& finding, const LaunchLabels& labels, const ArrayLabel& array, int64_t element);

// Adds the facts, and rewords the rest.
void apply_labels(Finding& finding, const LaunchLabels& labels);

}  // namespace warpcheck::report
