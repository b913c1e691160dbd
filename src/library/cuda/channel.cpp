#include "library/cuda/channel.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "library/cuda/errors.hpp"
#include "library/delivery.hpp"
#include "report/journal.hpp"

namespace warpcheck::library::cuda {
namespace {

constexpr size_t kBanks = 2;
constexpr std::chrono::microseconds kShortestReset{500};

// A kernel may be writing meanwhile.
template <wc_word Size>
bool has_records(detail::record_log<Size>& log) {
  return std::atomic_ref(log.header.claimed) != 0 || std::atomic_ref(log.header.table_full) != 0;
}

template <wc_word Size>
DeviceLog contents_of(const detail::record_log<Size>& log) {
  return {.records = {log.records, std::min(log.header.claimed, Size)},
          .table_was_full = log.header.table_full != 0 || log.header.claimed > Size};
}

template <wc_word Size>
void clear(detail::record_log<Size>& log) {
  std::memset(log.records, 0, contents_of(log).records.size_bytes());
  log.header = {};
}

}  // namespace

bool is_cpu_device() { return report::JournalWriter::of_this_process() != nullptr; }

void ModuleList::add(const Module* module) {
  const std::scoped_lock lock(mutex_);
  modules_.push_back(module);
  ++version_;
}

void ModuleList::remove(const Module* module) {
  const std::scoped_lock lock(mutex_);
  std::erase(modules_, module);
  ++version_;
}

std::vector<const Module*> ModuleList::modules() const {
  const std::scoped_lock lock(mutex_);
  return modules_;
}

// cudaDeviceReset tells nobody, but it unmaps the log. Asking costs more than all else that is added to a
// launch, and is needless if there has been no time for a reset, which on a GPU takes many milliseconds.
bool Channel::is_connected(const Api& api) {
  if (connected_version_ != modules_.version() || traps_ != failures_trap()) return false;
  const Log* mapped = mapped_logs_;
  const Clock::time_point now = Clock::now();
  if (mapped == nullptr || (now - last_seen_mapped_.load() < kShortestReset && !is_cpu_device())) return true;
  if (!api.is_mapped(mapped)) return false;
  last_seen_mapped_ = now;
  return true;
}

// An error is left for the program's own next call to meet.
void Channel::connect(const Api& api) {
  if (is_connected(api)) return;
  const std::scoped_lock lock(mutex_);
  const RelaxedCapture relaxed(api);
  if (mapped_logs_ != nullptr && !api.is_mapped(logs_)) {
    Failures before_reset;
    take_host_copies(before_reset);
    hold(std::move(before_reset));
    history_.retire(history_.mark(), std::nullopt);
    links_.clear();
    stream_ = nullptr;
    connected_version_ = 0;
    mapped_logs_ = nullptr;
  }
  const uint64_t version = modules_.version();
  if (stream_ == nullptr && open(api) != kSuccess) return;
  if (link_modules(api) == kSuccess) connected_version_ = version;
}

int Channel::open(const Api& api) {
  if (const int error = api.create_stream(&stream_)) {
    stream_ = nullptr;
    return error;
  }
  wait_for_devices_at_exit();
  if (logs_ == nullptr) {
    void* pages =
        mmap(nullptr, kBanks * sizeof(Log), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED) logs_ = static_cast<Log*>(pages);
  }
  void* on_device = nullptr;
  if (logs_ != nullptr && api.map_host_memory(logs_, kBanks * sizeof(Log), &on_device) == kSuccess) {
    mapped_logs_ = logs_;
  } else {
    api.clear_error();
  }
  logs_on_device_ = static_cast<Log*>(on_device);
  return kSuccess;
}

int Channel::link_modules(const Api& api) {
  if (const bool traps = failures_trap(); traps_.exchange(traps) != traps) {
    for (const Link& link : links_) {
      if (const int error = write_control(api, link)) return error;
    }
  }
  for (const Module* module : modules_.modules()) {
    if (std::ranges::find(links_, module, &Link::module) != links_.end()) continue;
    void* state = nullptr;
    // A module with no code for this device cannot fail on it.
    if (const int error = module->locate_state(&state)) {
      if (is_kernel_fault(error)) return error;
      module->api->clear_error();
      continue;
    }
    Link link{module, static_cast<detail::module_state*>(state), next_table_++};
    if (const int error = write_control(api, link)) return error;
    links_.push_back(std::move(link));
    // This copy may overlap a running kernel, which the CPU device would report as the program's race.
    if (const int error = is_cpu_device() ? kSuccess : read_early_log(api, links_.back())) return error;
  }
  return kSuccess;
}

// The bank goes last and alone, because a running kernel takes it to mean that the rest is there.
int Channel::write_control(const Api& api, const Link& link) {
  const auto bank = static_cast<wc_word>(logs_on_device_ == nullptr ? 0 : bank_ + 1);
  const detail::module_control control{logs_on_device_, link.table, traps_ ? 1U : 0U, bank};
  detail::module_control& target = link.state->control;
  const int error = api.copy_and_wait(&target, &control, offsetof(detail::module_control, bank), stream_);
  return error != kSuccess ? error : api.copy_and_wait(&target.bank, &bank, sizeof bank, stream_);
}

int Channel::read_early_log(const Api& api, Link& link) {
  wc_log_header header{};
  const int error = api.copy_and_wait(&header, &link.state->early_log.header, sizeof header, stream_);
  if (error != kSuccess || header.claimed == 0) return error;
  if (!link.early_copy) link.early_copy = std::make_unique<EarlyLog>();
  return api.copy_and_wait(link.early_copy.get(), &link.state->early_log, sizeof(EarlyLog), stream_);
}

int Channel::collect(const Api& api, bool is_idle, Failures& failures) {
  const std::scoped_lock lock(mutex_);
  const int error = drain(api, is_idle, failures);
  if (is_kernel_fault(error)) take_host_copies(failures);
  return error;
}

int Channel::drain(const Api& api, bool is_idle, Failures& failures) {
  const Early reached = is_idle ? Early::done : Early::read_while_busy;
  const auto needs_reading = [&](const Link& link) { return link.early < reached; };
  const bool bank_has_records = logs_ != nullptr && has_records(logs_[bank_]);
  if (!bank_has_records && std::ranges::none_of(links_, needs_reading)) return kSuccess;

  const RelaxedCapture relaxed(api);
  for (Link& link : links_) {
    if (!needs_reading(link)) continue;
    if (const int error = read_early_log(api, link)) return error;
    if (const int error = link.early_copy ? drain_early_log(api, link, failures) : kSuccess) return error;
    if (logs_on_device_ != nullptr) link.early = reached;
  }
  return bank_has_records ? drain_bank(api, logs_[bank_], failures) : kSuccess;
}

int Channel::drain_table(const Api& api, wc_slot* table, size_t size, std::vector<wc_slot>& slots) {
  const std::vector<wc_slot> zeros(size);
  slots.resize(size);
  const int error = api.copy_and_wait(slots.data(), table, size * sizeof(wc_slot), stream_);
  return error != kSuccess ? error : api.copy_and_wait(table, zeros.data(), size * sizeof(wc_slot), stream_);
}

// Other host threads may go on launching. Once the banks are swapped and the device has been waited for, no
// device thread can still be writing to the old one.
int Channel::drain_bank(const Api& api, Log& log, Failures& failures) {
  const size_t drained = bank_;
  bank_ = 1 - drained;
  int error = kSuccess;
  for (const Link& link : links_) error = error != kSuccess ? error : write_control(api, link);
  if (error == kSuccess) error = api.synchronize_device();
  if (error != kSuccess) {
    bank_ = drained;  // So that the next collection tries again.
    return error;
  }
  DeviceLog contents = contents_of(log);
  for (const Link& link : links_) {
    std::vector<wc_slot> slots;
    if (error == kSuccess)
      error = drain_table(api, link.state->slots[drained], detail::bank_sites + 1, slots);
    if (error == kSuccess) contents.tables[link.table] = std::move(slots);
  }
  append(failures, decode_log(contents, history_.launches()));
  clear(log);
  return error;
}

int Channel::drain_early_log(const Api& api, Link& link, Failures& failures) {
  std::vector<wc_slot> slots;
  int error = api.synchronize_device();
  if (error == kSuccess) error = read_early_log(api, link);
  if (error == kSuccess) error = drain_table(api, link.state->early_slots, detail::early_sites + 1, slots);
  if (error != kSuccess) return error;
  const std::unique_ptr<EarlyLog> log = std::move(link.early_copy);
  DeviceLog contents = contents_of(*log);
  contents.tables[0] = std::move(slots);
  // Had the library seen the launch, the module would have been linked in time.
  append(failures, decode_log(contents, {}));
  clear(*log);
  return api.copy_and_wait(&link.state->early_log, log.get(), sizeof(EarlyLog), stream_);
}

void Channel::take_host_copies(Failures& failures) {
  for (Link& link : links_) {
    if (const auto log = std::move(link.early_copy)) append(failures, decode_log(contents_of(*log), {}));
  }
  for (Log& log : std::span(logs_, logs_ == nullptr ? 0 : kBanks)) {
    if (!has_records(log)) continue;
    append(failures, decode_log(contents_of(log), history_.launches()));
    clear(log);
  }
}

void Channel::salvage(Failures& failures) {
  const std::scoped_lock lock(mutex_);
  take_host_copies(failures);
}

void Channel::forget(const Module* module) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(links_, [module](const Link& link) { return link.module == module; });
}

}  // namespace warpcheck::library::cuda
