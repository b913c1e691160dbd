// A log of postponed reads, in slabs from a launch's pool.
#pragma once

#include "detect/race/logged_access.hpp"

namespace warpcheck::detect {

class ReadLog {
 public:
  size_t slab_count() const { return slabs_.size(); }
  void add_slab(PlaneSource& source) { slabs_.push_back(current_ = &source.take_slab()); }

  // Returns the entry that took the read, which lasts until the log is drained, or null if the log needs
  // another slab first. `start` is added to the offsets.
  [[gnu::always_inline]] LoggedAccess* append(const WarpAccess& read, HappensBefore::Floors floors,
                                              const machine::Offsets& offsets, uint64_t start) {
    assert(!read.record.is_write());
    if (last_ != nullptr && last_->extend(read, floors, offsets, start)) return last_;
    if (current_ == nullptr || current_->used_bytes + LoggedAccess::kLargest > sizeof(Slab::bytes))
      return nullptr;
    last_ = reinterpret_cast<LoggedAccess*>(&current_->bytes[current_->used_bytes]);
    last_->set(read, floors, offsets, start);
    current_->used_bytes += last_->size();
    return last_;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slab* slab : slabs_) for_each_logged(std::span(slab->bytes).first(slab->used_bytes), visit);
  }

  // Replays every read and empties the log. Each slab is given back at once, so that new records can reuse
  // it.
  void drain(PlaneSource& source, Replay& replay) {
    for (Slab* slab : std::exchange(slabs_, {})) {
      for_each_logged(std::span(slab->bytes).first(slab->used_bytes), std::ref(replay));
      source.give_back(*slab);
    }
    last_ = nullptr;
    current_ = nullptr;
  }

 private:
  LoggedAccess* last_ = nullptr;
  Slab* current_ = nullptr;
  std::vector<Slab*> slabs_;
};

}  // namespace warpcheck::detect
