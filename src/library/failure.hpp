// A finding on its way to the user, with what only the library knows of it.
#pragma once

#include <warpcheck/shape.hpp>

#include "report/collection.hpp"

namespace warpcheck::library {

struct Failure {
  report::Finding finding;
  std::vector<index_t> index;
  std::vector<index_t> extents;
  dims global_id{0, 0, 0};
  bool is_fatal = false;
  bool is_skip = false;  // A test asked to be skipped. It travels as a failure does, but is none.
};

using Failures = std::vector<Failure>;

inline void append(Failures& failures, Failures more) {
  failures.insert(failures.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

inline report::Frame frame_of(const detail::source_place& place) {
  return {place.file, place.line, place.function};
}

}  // namespace warpcheck::library
