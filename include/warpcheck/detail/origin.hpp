// How a view learns its name. The device carries numbers; the host library keeps the texts.
#pragma once

#include <utility>

#include <warpcheck/detail/record.h>
#include <warpcheck/detail/config.hpp>

namespace warpcheck::detail {

// Only a failure reads this, so in a kernel's argument it costs no register.
struct view_origin {
  // From the low end: 32 bits of launch site, 23 for the view's place among that launch's views, the subview
  // flag, and 8 bits of field. Sites and fields count from 1.
  wc_bits tag = 0;
  wc_bits label = 0;  // A string in device memory, or `host_label` and the number of one that the host keeps.

  static constexpr int view_shift = 32;
  static constexpr wc_bits subview_flag = wc_bits{1} << 55;
  static constexpr int field_shift = 56;
  static constexpr wc_bits host_label = wc_bits{1} << 63;
};

WC_DETAIL_EXPORT wc_bits keep_label(const char* label);

// One step of the way from a launch to a view: an argument, then members and array elements.
struct view_path {
  const view_path* parent;  // Null for an argument.
  const char* members;      // The list given to WC_VIEWS, or null.
  int position;
};

struct launch_site;

WC_DETAIL_EXPORT void describe_view(launch_site* site, std::uint32_t view, const view_path& path);

struct view_access {
  template <class View>
  static WC_DETAIL_INLINE auto origin(View& view) -> decltype((view.origin_)) {
    return view.origin_;
  }
};

// Marks every view in a launch's arguments with the launch site and its own number.
class view_tagger {
 public:
  // The views of `site_to_describe`, which is null after a site's first launch, are also told to the host.
  view_tagger(std::uint32_t site_number, launch_site* site_to_describe)
      : site_number_(site_number), site_to_describe_(site_to_describe) {}

  template <class... Values>
  void visit_each([[maybe_unused]] const char* members, Values&... values) {
    [[maybe_unused]] int position = 0;
    (visit({path_, members, position++}, values), ...);
  }

 private:
  template <class T>
  using origin_member = decltype(view_access::origin(std::declval<T&>()));
  template <class T>
  using views_hook = decltype(std::declval<T&>().warpcheck_views(std::declval<view_tagger&>()));

  template <class T>
  void visit([[maybe_unused]] const view_path& path, [[maybe_unused]] T& value) {
    const view_path* outer = path_;
    path_ = &path;
    if constexpr (std::is_const_v<T>) {
      static_assert(sizeof(T) == 0, "WC_VIEWS cannot name a const member: make its elements const instead");
    } else if constexpr (supports<origin_member, T>) {
      if (site_to_describe_ != nullptr) describe_view(site_to_describe_, views_, path);
      view_access::origin(value).tag = site_number_ | wc_bits{views_++} << view_origin::view_shift;
    } else if constexpr (supports<views_hook, T>) {
      value.warpcheck_views(*this);
    } else if constexpr (std::is_array_v<T>) {
      int position = 0;
      for (auto& element : value) visit({path_, nullptr, position++}, element);
    }
    path_ = outer;
  }

  std::uint32_t site_number_;
  launch_site* site_to_describe_;
  std::uint32_t views_ = 0;
  const view_path* path_ = nullptr;
};

}  // namespace warpcheck::detail

// In the public part of a struct, lists the members that are views, arrays of views or such structs, so that
// reports can name them: `struct graph { wc::view<int> starts, edges; WC_VIEWS(starts, edges) };`
#define WC_VIEWS(...)                                                        \
  void warpcheck_views(::warpcheck::detail::view_tagger& wc_detail_tagger) { \
    wc_detail_tagger.visit_each(#__VA_ARGS__, __VA_ARGS__);                  \
  }
