// Finds the footprints that may conflict with a new one, without looking at all the others.
#pragma once

#include <set>

#include "detect/race/footprint.hpp"

namespace warpcheck::detect {

class FootprintIndex {
 public:
  // A footprint is known by a number of the caller's choice, and must not change while it is in the index.
  void insert(uint64_t number, Footprint& footprint);
  void erase(uint64_t number, Footprint& footprint);

  // Calls `visit` once with the number of each footprint that comes near this one, until that returns false.
  void for_each_near(Footprint& footprint, const std::function<bool(uint64_t)>& visit) const;

 private:
  // Touches of one class never conflict with each other, except for plain writes.
  enum class Class : uint8_t { read, atomic, write };

  // A range of addresses that covers some touches of one class.
  struct Span {
    Class touch_class;
    int scale;  // Its length is below 16 to this power. That bounds how far back a search must begin.
    uint64_t begin;
    uint64_t end;
    uint64_t number;

    auto operator<=>(const Span&) const = default;
  };

  static std::vector<Span> spans_of(uint64_t number, Footprint& footprint);

  std::set<Span> spans_;
  std::map<std::pair<Class, int>, size_t> counts_;  // By class and scale.
};

}  // namespace warpcheck::detect
