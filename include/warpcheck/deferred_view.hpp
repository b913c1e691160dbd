// Reads without a branch, for a hot loop whose indices come from memory.
#pragma once

#include <warpcheck/view.hpp>

namespace warpcheck {

// A branch on a loaded index keeps the GPU from issuing the loads after it. So this only notes its worst
// index, and reports that when it goes out of scope, at the line that declares it. The thread then goes on. A
// failed read touches no memory and gives `T{}`.
template <class T, layout Layout = layout::rows>
class deferred_view {
 public:
  using value_type = std::remove_const_t<T>;

  WC_DETAIL_INLINE explicit deferred_view(const view<T, 1, Layout>& source,
                                          detail::source_place at = detail::source_place::current())
      : source_(source), place_(at) {}

  deferred_view(const deferred_view&) = delete;
  deferred_view& operator=(const deferred_view&) = delete;

  WC_DETAIL_INLINE ~deferred_view() {
    report(ints_, static_cast<std::int32_t>(ints_.worst));
    report(signed_, static_cast<std::int64_t>(signed_.worst));
    report(unsigned_, unsigned_.worst);
  }

  WC_DETAIL_INLINE index_t size() const { return source_.size(); }

  WC_DETAIL_INLINE value_type operator[](detail::any_index index) const {
    if constexpr (detail::checks_enabled) {
      if (index.is_int) {
        ints_.note(index.value);
      } else {
        (index.is_unsigned ? unsigned_ : signed_).note(index.value);
      }
      if (!source_.extents_.admits(0, index)) return value_type{};
    }
    return source_.data_[index.value * source_.step(0)];
  }

 private:
  // Without its sign, a negative index is larger than any valid one.
  template <class Unsigned>
  struct indices_seen {
    Unsigned worst = 0;
    bool any = false;

    WC_DETAIL_INLINE void note(index_t index) {
      const auto magnitude = static_cast<Unsigned>(index);
      worst = magnitude > worst ? magnitude : worst;
      any = true;
    }
  };

  template <class Unsigned>
  WC_DETAIL_INLINE void report(const indices_seen<Unsigned>& seen, detail::any_index worst) const {
    if constexpr (detail::checks_enabled) {
      if (WC_DETAIL_UNLIKELY(!source_.extents_.admits(0, worst) && seen.any)) {
        detail::record_out_of_bounds<false, 1>(
            {place_, unsigned{worst.is_unsigned}, source_.origin_, {{worst.value}}, source_.extents_});
      }
    }
  }

  view<T, 1, Layout> source_;
  detail::source_place place_;
  // One for each kind of index, so that it is reported as written. Those that go unused cost nothing.
  mutable indices_seen<std::uint32_t> ints_;
  mutable indices_seen<std::uint64_t> signed_;
  mutable indices_seen<std::uint64_t> unsigned_;
};

}  // namespace warpcheck
