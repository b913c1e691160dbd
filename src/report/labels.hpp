// What a launcher in another language says of a launch, so that its findings speak that language.
#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

struct ArrayLabel {
  std::string name;  // If it is empty, the kernel's source names the parameter.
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
  bool is_cuda_cpp = false;        // Its parameters and variables are those that its author wrote.
  std::vector<ArrayLabel> arrays;  // In the order of the kernel's parameters.
  std::map<std::string, std::string> facts;
};

// Reads what python/warpcheck/labels.py writes. Throws if it is anything else.
LaunchLabels parse_labels(std::string_view json);

// Adds the array's layout, and the index of the element that lies so many elements from its first.
void explain_element(Finding& finding, const LaunchLabels& labels, const ArrayLabel& array,
                     const std::string& name, int64_t element);

// Null labels are those of an ordinary launch.
inline bool is_cuda_cpp(const LaunchLabels* labels) { return labels == nullptr || labels->is_cuda_cpp; }
inline bool has_own_threads(const LaunchLabels* labels) {
  return labels == nullptr || labels->word_for_block == "block";
}

// A launcher's function may have its kernel's name, and is still no stub of nvcc's.
inline bool is_script(const Frame& frame) { return frame.file.ends_with(".py"); }

// Adds the facts, and rewords the rest.
void apply_labels(Finding& finding, const LaunchLabels& labels);

}  // namespace warpcheck::report
