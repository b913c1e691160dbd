// The checks of a buffer's size and of its copies.
#include <algorithm>
#include <span>
#include <stdexcept>

#include <warpcheck/detail/sizes.hpp>

#include "library/extents.hpp"
#include "library/failure.hpp"
#include "report/text.hpp"

namespace warpcheck::detail {
namespace {

std::string text_of(Extents extents) {
  std::string text;
  for (const index_t extent : extents) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return extents.size() == 1 ? "extent " + text : "extents (" + text + ')';
}

[[noreturn]] void refuse(source_place place, const std::string& why) {
  throw std::invalid_argument(report::place_of(library::frame_of(place)) + ": " + why);
}

}  // namespace

std::size_t bytes_for(const extent_list& extents, std::size_t element_bytes, source_place place) {
  auto bytes = static_cast<index_t>(element_bytes);
  for (const index_t extent : span_of(extents)) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      refuse(place, "a buffer cannot have " + text_of(span_of(extents)));
    }
  }
  return static_cast<std::size_t>(bytes);
}

void check_copy(const extent_list& buffer, const extent_list& other, bool is_dense, source_place place) {
  const Extents ours = span_of(buffer);
  const Extents theirs = span_of(other);
  const bool is_flat = ours.size() == 1 || theirs.size() == 1;
  if (is_flat ? size_of(ours) != size_of(theirs) : !std::ranges::equal(ours, theirs)) {
    refuse(place, "cannot copy between a buffer of " + text_of(ours) + " and an array of " + text_of(theirs));
  }
  if (!is_dense) refuse(place, "cannot copy between a buffer and a view that is not dense");
}

}  // namespace warpcheck::detail
