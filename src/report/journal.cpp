#include "report/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <utility>

#include <nlohmann/json.hpp>

#include "report/gpu_notes.hpp"
#include "report/journal_tail.hpp"
#include "report/json.hpp"

namespace warpcheck::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kRecordsFile = "records";
constexpr const char* kCountersFile = "counters";
constexpr size_t kCounterCount = static_cast<size_t>(Counter::lost_records) + 1;

[[noreturn]] void fail(const char* action, const std::filesystem::path& path) {
  throw std::system_error(errno, std::generic_category(), action + (' ' + path.string()));
}

uint64_t* map_counters(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) fail("cannot open", path);
  void* counters =
      mmap(nullptr, kCounterCount * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (counters == MAP_FAILED) fail("cannot map", path);
  return static_cast<uint64_t*>(counters);
}

}  // namespace

[[gnu::weak]] const char* journal_variable() { return kJournalVariable; }

const char* journal_folder() {
  static const char* const folder = [] {
    const char* value = std::getenv(journal_variable());
    return value != nullptr ? strdup(value) : nullptr;
  }();
  return folder;
}

JournalWriter* JournalWriter::of_this_process() {
  // Never destroyed: findings can come from other static destructors.
  static JournalWriter* const writer = []() -> JournalWriter* {
    const char* folder = journal_folder();
    return folder == nullptr ? nullptr : new JournalWriter(folder);
  }();
  return writer;
}

JournalWriter::JournalWriter(const std::filesystem::path& folder)
    : records_(folder / kRecordsFile), shared_counters_(map_counters(folder / kCountersFile)) {}

Sink::Ticket JournalWriter::record(const Finding& finding) {
  const Ticket ticket = add(Counter::tickets);
  Json line = {{"process", getpid()}, {"ticket", ticket}, {"finding", finding}};
  if (is_holding()) {
    line["held"] = true;
    const std::lock_guard lock(held_mutex_);
    held_[ticket] = finding;
  }
  append(serialize(line, -1));
  return ticket;
}

void JournalWriter::record_provisional(const Finding& finding) {
  append(serialize({{"provisional", finding}}, -1));
}

void JournalWriter::repeat(Ticket ticket, uint64_t count) {
  append(serialize({{"process", getpid()}, {"ticket", ticket}, {"count", count}}, -1));
  if (!is_holding()) return;
  const std::lock_guard lock(held_mutex_);
  if (const auto held = held_.find(ticket); held != held_.end()) held->second.count += count;
}

std::map<Sink::Ticket, Finding> JournalWriter::take_held() {
  const std::lock_guard lock(held_mutex_);
  return std::exchange(held_, {});
}

void JournalWriter::settle(Ticket ticket, bool stands, const std::string& test) {
  append(serialize({{"settled", ticket}, {"stands", stands}, {"test", test}}, -1));
}

uint64_t JournalWriter::add(Counter counter, int64_t amount) {
  return std::atomic_ref(shared_counters_[static_cast<size_t>(counter)]).fetch_add(amount);
}

// Opens the file each time, because programs close descriptors that they do not know.
void JournalWriter::append(const std::string& line) {
  const int file = open(records_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const ssize_t written = file >= 0 ? write(file, line.data(), line.size()) : -1;
  const int error = written < 0 ? errno : ENOSPC;
  close(file);
  // The counters have their room on the disk already, so the command still learns of the loss.
  if (!std::cmp_equal(written, line.size()) && add(Counter::lost_records) == 0)
    std::fprintf(stderr, "warpcheck: cannot write a finding to %s: %s\n", records_.c_str(),
                 std::strerror(error));
}

JournalReader::JournalReader(std::filesystem::path folder, OnNewFinding on_new_finding)
    : folder_(std::move(folder)), on_new_finding_(std::move(on_new_finding)) {
  const std::string zeros(kCounterCount * sizeof(uint64_t), '\0');
  if (!std::ofstream(folder_ / kRecordsFile) ||
      !(std::ofstream(folder_ / kCountersFile) << zeros << std::flush)) {
    fail("cannot write in", folder_);
  }
}

void JournalReader::poll() {
  std::ifstream records(folder_ / kRecordsFile);
  if (!records) fail("cannot read", folder_ / kRecordsFile);
  records.seekg(consumed_);
  // A line that has no newline yet is still being written.
  for (std::string line; std::getline(records, line) && !records.eof();) {
    consumed_ += static_cast<std::streamoff>(line.size()) + 1;
    take(line);
  }
}

void JournalReader::finish() {
  poll();
  for (auto& [identity, finding] : provisional_) add(std::move(finding));
  provisional_.clear();
  while (!held_.empty()) settle(held_.begin()->first, true, "");
}

void JournalReader::settle(Sink::Ticket ticket, bool stands, const std::string& test) {
  auto held = held_.extract(ticket);
  if (!held || (!stands && held.mapped().kind != Kind::unsupported)) return;
  if (!test.empty()) held.mapped().details["test"] = test;
  places_[ticket] = add(std::move(held.mapped()));
}

size_t JournalReader::add(Finding finding) {
  const size_t known = collection_.findings().size();
  const size_t place = collection_.add(std::move(finding));
  if (place == known) on_new_finding_(collection_.findings()[place]);
  return place;
}

uint64_t JournalReader::count(Counter counter) const {
  std::array<uint64_t, kCounterCount> counts{};
  std::ifstream(folder_ / kCountersFile).read(reinterpret_cast<char*>(counts.data()), sizeof counts);
  return counts.at(static_cast<size_t>(counter)) + (counter == Counter::lost_records ? damaged_records_ : 0);
}

void JournalReader::take(const std::string& line) {
  const Json record = Json::parse(line, nullptr, false);
  if (record.contains("provisional")) {
    auto finding = record["provisional"].get<Finding>();
    const std::string identity = identity_of(finding);
    provisional_.try_emplace(identity, std::move(finding));
  } else if (record.contains("finding")) {
    auto finding = record["finding"].get<Finding>();
    provisional_.erase(identity_of(finding));
    if (record.contains("held")) {
      held_[record.at("ticket")] = std::move(finding);
    } else {
      places_[record.at("ticket")] = add(std::move(finding));
    }
  } else if (record.contains("settled")) {
    settle(record["settled"], record.at("stands"), record.at("test"));
  } else if (record.contains("count") && held_.contains(record.at("ticket"))) {
    held_.at(record.at("ticket")).count += record.at("count").get<uint64_t>();
  } else if (record.contains("count") && places_.contains(record.at("ticket"))) {
    collection_.add_count(places_.at(record.at("ticket")), record.at("count"));
  } else {
    ++damaged_records_;
  }
}

JournalTail::JournalTail(const std::filesystem::path& folder) : records_(folder / kRecordsFile) {
  std::error_code error;
  const uintmax_t size = file_size(records_, error);
  if (!error) consumed_ = static_cast<std::streamoff>(size);
}

std::vector<Finding> JournalTail::take() {
  std::ifstream records(records_);
  if (!records) fail("cannot read", records_);
  records.seekg(consumed_);
  const std::string own = "{\"process\":" + std::to_string(getpid()) + ',';
  Collection taken;
  for (std::string line; std::getline(records, line) && !records.eof();) {
    consumed_ += static_cast<std::streamoff>(line.size()) + 1;
    if (!line.starts_with(own)) continue;
    const Json record = Json::parse(line, nullptr, false);
    if (record.is_discarded()) continue;
    const Sink::Ticket ticket = record.at("ticket");
    if (record.contains("finding")) {
      taken.add(known_[ticket] = record["finding"].get<Finding>());
    } else if (const auto first = known_.find(ticket); first != known_.end()) {
      first->second.count = record.at("count");
      taken.add(first->second);
    }
  }
  return taken.findings();
}

}  // namespace warpcheck::report
