// Which cases a sweep may run, and which it does.
#pragma once

#include <array>
#include <span>

#include <warpcheck/sweep.hpp>

namespace warpcheck::library {

inline constexpr std::array<index_t dims::*, 3> kAxes{&dims::x, &dims::y, &dims::z};
inline constexpr index_t kWarpSize = 32;

inline index_t product_of(const dims& size) { return size.x * size.y * size.z; }

// A case by what is chosen freely.
struct Choice {
  dims size;
  dims block;
  index_t offset = 0;
  index_t most_blocks = 0;  // Along each axis; 0 for as many as cover the size.
  index_t work_offset = 0;
  bool is_non_uniform = false;
};

class CaseSpace {
 public:
  // Throws std::invalid_argument for settings that make no sense.
  explicit CaseSpace(const detail::sweep_plan& plan);

  const detail::sweep_plan& plan() const { return plan_; }
  std::span<index_t dims::* const> axes() const { return std::span(kAxes).first(plan_.dimensions); }
  const std::vector<dims>& blocks() const { return blocks_; }
  // The blocks, tiles and warp along one axis.
  std::vector<index_t> multiples(index_t dims::* axis) const;
  // The awkward extents along one axis, in rising order.
  std::vector<index_t> extents(index_t dims::* axis) const;

  sweep_case case_of(const Choice& choice) const;
  bool allows(const Choice& choice) const;

  // Smaller sizes first, and of one size the plainer launch. Only equal cases tie.
  using Rank = std::array<index_t, 14>;
  Rank rank_of(const Choice& choice) const;

  // Within the budget, in that order.
  std::vector<Choice> chosen() const;

 private:
  Choice plainest(const dims& size) const;
  std::vector<dims> sizes() const;
  std::vector<Choice> edges_of_launches() const;
  std::vector<Choice> requested() const;
  std::vector<index_t> grid_caps() const;

  const detail::sweep_plan& plan_;
  std::vector<dims> blocks_;
};

}  // namespace warpcheck::library
