// What happens on the host around each launch.
#include <climits>

#include "library/cuda/devices.hpp"
#include "library/cuda/errors.hpp"
#include "library/spelling.hpp"
#include "report/names.hpp"

namespace warpcheck::library::cuda {
namespace {

constexpr int kArgumentsBeforeKernels = 2;  // The kernel and the shape.

struct KnownSite {
  LaunchSite* site = nullptr;
  int most_threads = 0;
};

// Finds a site by addresses alone, so that a launch compares no text.
class SiteCache {
 public:
  using Key = std::tuple<const void*, const void*, const void*, int>;

  template <class Make>
  KnownSite find(const Key& key, const Make& make) {
    std::unique_lock lock(mutex_);
    if (const uint64_t version = code_version(); std::exchange(version_, version) != version) sites_.clear();
    if (const auto known = sites_.find(key); known != sites_.end()) return known->second;
    lock.unlock();  // Making one calls CUDA, which may take long.
    const KnownSite made = make();
    lock.lock();
    return sites_.try_emplace(key, made).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<Key, KnownSite> sites_;
  uint64_t version_ = 0;
};

// Never destroyed: static destructors may launch kernels.
SiteCache& site_cache() {
  static SiteCache& cache = *new SiteCache;
  return cache;
}

std::optional<detail::launch_limits> limits_of(const Api& api, const void* kernel, int device) {
  const RelaxedCapture relaxed(api);
  detail::launch_limits limits{};
  if (api.limits_of(kernel, device, &limits) == kSuccess) return limits;
  api.clear_error();
  return std::nullopt;
}

KnownSite describe_site(const Api& api, const detail::launch_call& call, int device) {
  std::vector<std::string> spelled =
      split_arguments(call.text, kArgumentsBeforeKernels + call.argument_count);
  const std::optional<detail::launch_limits> limits = limits_of(api, call.kernel, device);
  const char* symbol = limits ? api.symbol_of(call.kernel) : nullptr;
  std::string kernel = spelled.empty() ? first_macro_argument(call.text) : spelled.front();
  if (symbol != nullptr) kernel = report::signature_of(symbol).name;
  if (!spelled.empty()) spelled.erase(spelled.begin(), spelled.begin() + kArgumentsBeforeKernels);
  return {&add_launch_site(std::move(kernel), frame_of(call.place), std::move(spelled)),
          limits ? limits->kernel_threads : INT_MAX};
}

KnownSite describe_stub(std::string_view stub) {
  constexpr std::string_view kPrefix = "__device_stub_";
  if (stub.starts_with(kPrefix)) stub.remove_prefix(kPrefix.size());
  return {&add_launch_site(report::signature_of(stub).name, {}, {})};
}

// Halves the block and doubles the grid, outermost dimension first, so that the same elements stay covered.
void shrink_block(shape& launched, int most_threads) {
  for (index_t dims::* axis : {&dims::z, &dims::y, &dims::x}) {
    while (launched.block.x * launched.block.y * launched.block.z > most_threads &&
           launched.block.*axis > 1) {
      launched.block.*axis /= 2;
      launched.grid.*axis = std::min(launched.grid.*axis * 2, detail::largest_grid.*axis);
    }
  }
}

// The runtime would silently cut these to 32 bits.
bool fits_runtime(const shape& launched) {
  const dims& grid = launched.grid;
  const dims& block = launched.block;
  const auto all = static_cast<uint64_t>(grid.x | grid.y | grid.z | block.x | block.y | block.z);
  return (all | launched.shared_bytes) <= INT_MAX;
}

Launch launch_of(const Api& api, const LaunchSite* site, const shape& launched) {
  const bool is_captured = launched.stream != nullptr && api.is_capturing(launched.stream);
  return {site, launched.grid, launched.block, launched.stream, is_captured};
}

std::string call_text(const LaunchSite& site, const shape& launched) {
  return report::short_name(site.kernel) + shape_text(launched.grid, launched.block);
}

[[noreturn]] void refuse(const Api& api, const detail::launch_ticket& ticket, const shape& launched,
                         int error) {
  if (!is_kernel_fault(error)) {
    api.clear_error();
    const auto limits = limits_of(api, ticket.kernel, ticket.device);
    if (const auto failure = limits ? explain_shape(*ticket.site, launched, *limits) : std::nullopt) {
      throw cuda_error(error, {publish(*failure)});
    }
  }
  throw_call_error(api, error, call_text(*ticket.site, launched), ticket.site->place);
}

// The library sees a plain launch only before it is made, so each one waits for those before it. Nothing is
// thrown from there, because the code around a plain launch does not expect it. Returns whether the
// context is still alive.
bool wait_before_plain_launch(const Api& api) {
  Waited waited = wait(api, std::nullopt);
  hold(std::move(waited.checks));
  return !is_kernel_fault(waited.error);
}

}  // namespace
}  // namespace warpcheck::library::cuda

namespace warpcheck::detail {

using namespace library::cuda;

void note_plain_launch(const cuda_api& api, const char* stub, const shape& launched) noexcept {
  Channel* channel = channel_of(current_device(api));
  if (channel == nullptr) return;
  channel->connect(api);
  const KnownSite known = site_cache().find({stub, nullptr, nullptr, 0}, [&] { return describe_stub(stub); });
  const library::Launch launch = launch_of(api, known.site, launched);
  if (library::launches_are_synchronous() && !launch.is_captured && !wait_before_plain_launch(api)) return;
  channel->history().add(launch);
}

launch_ticket begin_launch(const cuda_api& api, const launch_call& call, shape& launched) {
  const int device = current_device(api);
  Channel* channel = channel_of(device);
  if (channel != nullptr) channel->connect(api);
  const KnownSite known = site_cache().find({call.kernel, call.text, call.place.file, call.place.line},
                                            [&] { return describe_site(api, call, device); });
  if (launched.block_may_shrink) shrink_block(launched, known.most_threads);
  const library::Launch launch = launch_of(api, known.site, launched);
  const launch_ticket ticket{known.site, known.site->number, call.kernel,
                             device,     launch.is_captured, known.site->views_are_described};
  if (!fits_runtime(launched)) refuse(api, ticket, launched, kInvalidConfiguration);
  if (library::launches_are_synchronous() && !launch.is_captured) {
    library::cuda::synchronize(api, std::nullopt, "cudaDeviceSynchronize()", known.site->place);
  }
  // Before the launch, or another thread could collect its failures without knowing of it.
  if (channel != nullptr) channel->history().add(launch);
  return ticket;
}

void end_launch(const cuda_api& api, const launch_ticket& ticket, const shape& launched, int error) {
  if (!ticket.views_are_described) ticket.site->views_are_described = true;
  if (error != kSuccess) {
    if (Channel* channel = channel_of(ticket.device)) {
      channel->history().withdraw(
          {ticket.site, launched.grid, launched.block, launched.stream, ticket.is_captured});
    }
    refuse(api, ticket, launched, error);
  }
  if (library::launches_are_synchronous() && !ticket.is_captured) {
    library::cuda::synchronize(api, std::nullopt, call_text(*ticket.site, launched), ticket.site->place);
  }
}

}  // namespace warpcheck::detail
