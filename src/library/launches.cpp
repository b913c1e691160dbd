#include "library/launches.hpp"

#include <algorithm>
#include <deque>

#include "library/spelling.hpp"

namespace warpcheck::library {
namespace {

using detail::view_origin;

constexpr size_t kMostLaunches = 4096;
constexpr size_t kLongestSearch = 64;  // Bounds what a launch costs.

struct Names {
  std::mutex mutex;
  std::deque<LaunchSite> sites;
  std::vector<const std::string*> labels;
  std::map<std::string, size_t, std::less<>> label_numbers;
};

// Never destroyed: failures are reported after static destructors have run.
Names& names() {
  static Names& instance = *new Names;
  return instance;
}

std::string member_name(std::string_view members, int position) {
  const size_t count = std::ranges::count(members, ',') + 1;
  const std::vector<std::string> all = split_arguments(members, count);
  return static_cast<size_t>(position) < all.size() ? all[position] : "?";
}

ViewName name_along(const LaunchSite& site, const detail::view_path& path) {
  if (path.parent == nullptr)
    return {path.position + 1, site.arguments.empty() ? "" : site.arguments[path.position]};
  ViewName name = name_along(site, *path.parent);
  name.spelling += path.members == nullptr ? '[' + std::to_string(path.position) + ']'
                                           : '.' + member_name(path.members, path.position);
  return name;
}

std::string dims_text(const dims& size) {
  if (size.y == 1 && size.z == 1) return std::to_string(size.x);
  return '(' + std::to_string(size.x) + ',' + std::to_string(size.y) + ',' + std::to_string(size.z) + ')';
}

}  // namespace

LaunchSite& add_launch_site(std::string kernel, report::Frame place, std::vector<std::string> arguments) {
  const std::scoped_lock lock(names().mutex);
  LaunchSite& site = names().sites.emplace_back();
  site.number = static_cast<uint32_t>(names().sites.size());
  site.kernel = std::move(kernel);
  site.place = std::move(place);
  site.arguments = std::move(arguments);
  return site;
}

const LaunchSite* launch_site_of(wc_bits tag) {
  const std::scoped_lock lock(names().mutex);
  const auto number = static_cast<uint32_t>(tag);
  return number == 0 || number > names().sites.size() ? nullptr : &names().sites[number - 1];
}

std::optional<ViewName> view_name_of(wc_bits tag) {
  const LaunchSite* site = launch_site_of(tag);
  const size_t view = (tag & (view_origin::subview_flag - 1)) >> view_origin::view_shift;
  const std::scoped_lock lock(names().mutex);
  if (site == nullptr || view >= site->views.size()) return std::nullopt;
  return site->views[view];
}

std::string kept_label(wc_bits label) {
  const std::scoped_lock lock(names().mutex);
  const wc_bits number = label ^ view_origin::host_label;
  return number < names().labels.size() ? *names().labels[number] : "";
}

std::string shape_text(const dims& grid, const dims& block) {
  return "<<<" + dims_text(grid) + ", " + dims_text(block) + ">>>";
}

Launch* LaunchHistory::find_recent(const Launch& launch) {
  const size_t oldest = launches_.size() - std::min(launches_.size(), kLongestSearch);
  for (size_t at = launches_.size(); at-- > oldest;) {
    Launch& known = launches_[at];
    if (known.site == launch.site && known.grid == launch.grid && known.block == launch.block &&
        known.stream == launch.stream && known.is_captured == launch.is_captured) {
      return &known;
    }
  }
  return nullptr;
}

void LaunchHistory::add(Launch launch) {
  const std::scoped_lock lock(mutex_);
  launch.sequence = next_++;
  if (Launch* known = find_recent(launch)) {
    ++known->times;
    known->sequence = launch.sequence;
    return;
  }
  if (launches_.size() == kMostLaunches) {
    launches_.erase(launches_.begin(), launches_.begin() + kMostLaunches / 2);
    last_dropped_ = launch.sequence;
  }
  launches_.push_back(launch);
}

void LaunchHistory::withdraw(const Launch& refused) {
  const std::scoped_lock lock(mutex_);
  if (Launch* known = find_recent(refused)) --known->times;
  std::erase_if(launches_, [](const Launch& launch) { return launch.times == 0; });
}

LaunchHistory::Mark LaunchHistory::mark() const {
  const std::scoped_lock lock(mutex_);
  return next_;
}

void LaunchHistory::retire(Mark mark, std::optional<const void*> stream) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(launches_, [&](const Launch& launch) {
    return launch.sequence < mark && !launch.is_captured && (!stream || launch.stream == *stream);
  });
  if (!stream && last_dropped_ < mark) last_dropped_ = 0;
}

std::vector<Launch> LaunchHistory::launches() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Launch> in_order = launches_;
  std::ranges::sort(in_order, {}, &Launch::sequence);
  return in_order;
}

bool LaunchHistory::has_gaps() const {
  const std::scoped_lock lock(mutex_);
  return last_dropped_ != 0;
}

}  // namespace warpcheck::library

namespace warpcheck::detail {

wc_bits keep_label(const char* label) {
  if (label == nullptr) return 0;
  library::Names& names = library::names();
  const std::scoped_lock lock(names.mutex);
  const auto [entry, is_new] = names.label_numbers.try_emplace(label, names.labels.size());
  if (is_new) names.labels.push_back(&entry->first);
  return view_origin::host_label | entry->second;
}

// Two threads may both be making a site's first launch. They describe the same views in the same order.
void describe_view(launch_site* site, std::uint32_t view, const view_path& path) {
  const std::scoped_lock lock(library::names().mutex);
  if (view == site->views.size()) site->views.push_back(library::name_along(*site, path));
}

}  // namespace warpcheck::detail
