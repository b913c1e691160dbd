#include "library/decoder.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "library/payload.hpp"
#include "library/spelling.hpp"
#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::library {
namespace {

using detail::view_origin;
using report::Finding;
using Fields = std::vector<Payload::Field>;

constexpr size_t kMostCandidates = 6;

std::string quoted(const std::string& code) { return '`' + code + '`'; }

// "7" or "(7, 0)"
std::string tuple_text(const Fields& fields) {
  std::string text;
  for (const Payload::Field& field : fields) text += (text.empty() ? "" : ", ") + field.text;
  return fields.size() == 1 ? text : '(' + text + ')';
}

std::vector<index_t> numbers_of(const Fields& fields) {
  std::vector<index_t> numbers;
  numbers.reserve(fields.size());
  for (const Payload::Field& field : fields) numbers.push_back(static_cast<index_t>(field.bits));
  return numbers;
}

void describe_assertion(const Payload& payload, Finding& finding) {
  const std::string expression = first_macro_argument(payload.field(WC_ROLE_EXPRESSION).text);
  const std::string& values = payload.field(WC_ROLE_VALUES).text;
  const std::string& message = payload.field(WC_ROLE_MESSAGE).text;
  finding.kind = report::Kind::assertion;
  finding.subject = expression;
  finding.message = quoted(expression) + (values.empty() ? " is false" : " with " + quoted(values));
  if (!message.empty()) finding.message += ": " + message;
  finding.details["expression"] = expression;
  if (!values.empty()) finding.details["values"] = values;
  if (const std::string& category = payload.field(WC_ROLE_CATEGORY).text; !category.empty()) {
    finding.subject += " in " + category;
    finding.notes.push_back("category: " + category);
    finding.details["category"] = category;
  }
}

void describe_test_result(wc_word kind, const Payload& payload, Failure& failure) {
  const std::string& expression = payload.field(WC_ROLE_EXPRESSION).text;
  const std::string& values = payload.field(WC_ROLE_VALUES).text;
  std::string message;
  for (const Payload::Field& piece : payload.fields(WC_ROLE_MESSAGE)) {
    message += piece.type == WC_TYPE_CHAR ? std::string(1, static_cast<char>(piece.bits)) : piece.text;
  }
  failure.is_fatal = kind == WC_KIND_TEST_ASSERTION;
  failure.is_skip = kind == WC_KIND_TEST_SKIP;
  Finding& finding = failure.finding;
  finding.kind = report::Kind::assertion;
  finding.subject = expression;
  finding.message = quoted(expression) + (values.empty() ? " failed" : " with " + quoted(values));
  if (!message.empty()) finding.message += ": " + message;
  if (failure.is_skip) finding.message = message;
  finding.details["expression"] = expression;
  if (!values.empty()) finding.details["values"] = values;
}

// "`table` (argument 1)", "field 2 `mass` of `bodies` (argument 1)"
std::string name_view(const Payload& payload, Finding& finding) {
  const wc_bits tag = payload.field(WC_ROLE_ORIGIN).bits;
  const Payload::Field& label_field = payload.field(WC_ROLE_LABEL);
  const std::string label =
      label_field.type == WC_TYPE_TEXT ? label_field.text : kept_label(label_field.bits);
  if (!label.empty()) finding.details["label"] = label;

  std::string argument;
  if (const std::optional<ViewName> view = view_name_of(tag)) {
    argument = "argument " + std::to_string(view->argument);
    if (!view->spelling.empty()) argument = quoted(view->spelling) + " (" + argument + ')';
    finding.details["argument"] = view->argument;
    finding.details["argument_name"] = view->spelling;
  }
  if (const auto field = static_cast<int64_t>(tag >> view_origin::field_shift); field != 0) {
    finding.details["field"] = field - 1;
    return "field " + std::to_string(field - 1) + (label.empty() ? "" : ' ' + quoted(label)) + " of " +
           (argument.empty() ? "a soa_view" : argument);
  }
  if (label.empty()) return argument.empty() ? "a view" : argument;
  return argument.empty() ? quoted(label) : quoted(label) + " in " + argument;
}

void describe_access(const Payload& payload, Failure& failure) {
  Finding& finding = failure.finding;
  const Fields index = payload.fields(WC_ROLE_INDEX);
  const Fields extents = payload.fields(WC_ROLE_EXTENT);
  const Fields lengths = payload.fields(WC_ROLE_LENGTH);
  const bool is_flat = extents.size() == 1;
  finding.kind = report::Kind::out_of_bounds;
  finding.subject = name_view(payload, finding);
  finding.message = finding.subject + (lengths.empty() ? ", index " : ", subview at ") + tuple_text(index);
  if (!lengths.empty()) finding.message += (is_flat ? " of length " : " of lengths ") + tuple_text(lengths);
  finding.message += (is_flat ? ", extent " : ", extents ") + tuple_text(extents);
  if ((payload.field(WC_ROLE_ORIGIN).bits & view_origin::subview_flag) != 0) {
    finding.notes.emplace_back("these are relative to a subview");
  }
  if (const Payload::Field& bytes = payload.field(WC_ROLE_BUFFER_BYTES); bytes.role != WC_ROLE_NONE) {
    finding.notes.push_back("the buffer has " + report::counted(bytes.bits, "byte"));
  }
  finding.details["indices"] = tuple_text(index);
  finding.details["extents"] = tuple_text(extents);
  failure.index = numbers_of(index);
  failure.extents = numbers_of(extents);
}

Failure describe(const wc_record& record, const Payload& payload) {
  Failure failure;
  failure.finding.stack = {{payload.field(WC_ROLE_FILE).text, static_cast<int>(record.line),
                            payload.field(WC_ROLE_FUNCTION).text}};
  if (record.kind == WC_KIND_ASSERTION || record.kind == WC_KIND_EXPECTATION) {
    describe_assertion(payload, failure.finding);
  } else if (record.kind >= WC_KIND_TEST_EXPECTATION) {
    describe_test_result(record.kind, payload, failure);
  } else {
    describe_access(payload, failure);
  }
  if (record.truncated != 0) failure.finding.notes.emplace_back("some values did not fit in the record");
  return failure;
}

// "scale" for "math::scale<float>": all that a function knows of its own name.
std::string bare_name(std::string_view name) {
  name = name.substr(0, name.find('<'));
  const size_t scope = name.rfind("::");
  return std::string(scope == std::string_view::npos ? name : name.substr(scope + 2));
}

// A thread cannot know its kernel. A view's tag does; otherwise the shape and the function's name narrow it.
std::vector<const LaunchSite*> sites_that_fit(const dims& grid, const dims& block,
                                              const std::string& function, std::span<const Launch> launches) {
  std::vector<const LaunchSite*> sites;
  for (const Launch& launch : launches) {
    if (launch.grid == grid && launch.block == block &&
        std::ranges::find(sites, launch.site) == sites.end()) {
      sites.push_back(launch.site);
    }
  }
  const auto is_other = [&](const LaunchSite* site) {
    return bare_name(site->kernel) != bare_name(function);
  };
  if (!std::ranges::all_of(sites, is_other)) std::erase_if(sites, is_other);
  return sites;
}

void name_launch(std::span<const LaunchSite* const> sites, Finding& finding) {
  std::set<std::string> kernels;
  for (const LaunchSite* site : sites) {
    kernels.insert(site->kernel);
    if (site->place.line != 0 && finding.related.size() < kMostCandidates) {
      finding.related.push_back({sites.size() == 1 ? "launched" : "possibly launched", {site->place}});
    }
  }
  if (kernels.size() == 1) {
    finding.kernel = *kernels.begin();
    std::string& function = finding.stack.front().function;
    if (bare_name(function) == bare_name(finding.kernel)) function = finding.kernel;
  } else if (kernels.size() > 1) {
    std::string note = "in one of these kernels:";
    size_t listed = 0;
    for (const std::string& kernel : kernels) {
      if (listed++ < kMostCandidates) note += (listed == 1 ? " " : ", ") + report::short_name(kernel);
    }
    finding.notes.push_back(listed > kMostCandidates ? note + ", ..." : note);
    finding.help = "run with WARPCHECK_SYNC=1 to find out which";
  }
}

// OpenCL and SYCL count work-items where CUDA counts blocks, and only along the range's own dimensions.
void describe_work_item(const wc_position& at, const Payload& payload, Failure& failure) {
  const Fields global_id = payload.fields(WC_ROLE_GLOBAL_ID);
  const auto text_of = [&](const wc_word(&words)[3]) {
    Fields fields(std::min(global_id.size(), std::size(words)));
    for (size_t axis = 0; axis < fields.size(); ++axis) fields[axis].text = std::to_string(words[axis]);
    return tuple_text(fields);
  };
  const Fields offset = payload.fields(WC_ROLE_WORK_OFFSET);
  const bool has_offset = std::ranges::any_of(numbers_of(offset), std::identity());
  // A last group may be smaller than was asked for. Those before it are whole.
  wc_word whole[3];
  std::ranges::copy(at.block_size, whole);
  for (size_t axis = 0; axis < std::min({global_id.size(), offset.size(), std::size(whole)}); ++axis) {
    const wc_bits before = global_id[axis].bits - offset[axis].bits - at.thread[axis];
    if (at.block[axis] != 0) whole[axis] = static_cast<wc_word>(before / at.block[axis]);
  }
  Finding& finding = failure.finding;
  finding.launch_shape = "<global " + tuple_text(payload.fields(WC_ROLE_GLOBAL_SIZE)) + ", local " +
                         text_of(whole) + (has_offset ? ", offset " + tuple_text(offset) : "") + '>';
  finding.notes.insert(finding.notes.begin(), "global id " + tuple_text(global_id) + ", local id " +
                                                  text_of(at.thread) + ", group id " + text_of(at.block));
  finding.details["global_id"] = tuple_text(global_id);
  std::vector<index_t> numbers = numbers_of(global_id);
  numbers.resize(3);
  failure.global_id = {numbers[0], numbers[1], numbers[2]};
}

Failure decode_device_record(const wc_record& record, std::span<const Launch> launches) {
  const Payload payload(record);
  Failure failure = describe(record, payload);
  Finding& finding = failure.finding;
  const wc_position& at = record.position;
  const dims grid{at.grid_size[0], at.grid_size[1], at.grid_size[2]};
  const dims block{at.block_size[0], at.block_size[1], at.block_size[2]};
  finding.first_thread = {std::to_array(at.block), std::to_array(at.thread)};
  finding.launch_shape = shape_text(grid, block);
  if (payload.field(WC_ROLE_GLOBAL_ID).role != WC_ROLE_NONE) describe_work_item(at, payload, failure);
  if (const LaunchSite* site = launch_site_of(payload.field(WC_ROLE_ORIGIN).bits)) {
    name_launch({&site, 1}, finding);
  } else {
    name_launch(sites_that_fit(grid, block, finding.stack.front().function, launches), finding);
  }
  return failure;
}

uint64_t count_in(const wc_slot& slot) { return slot.count[0] | uint64_t{slot.count[1]} << 32; }

Failure without_record(std::string message, uint64_t count) {
  return {{.kind = report::Kind::assertion, .message = std::move(message), .count = count}};
}

}  // namespace

Failure decode_host_record(const wc_record& record) { return describe(record, Payload(record)); }

Failures decode_log(const DeviceLog& log, std::span<const Launch> launches) {
  uint64_t unexplained = 0;
  for (const auto& [number, slots] : log.tables) {
    for (const wc_slot& slot : slots) unexplained += count_in(slot);
  }
  Failures failures;
  uint64_t unfinished = 0;
  for (const wc_record& record : log.records) {
    const auto table = log.tables.find(record.table);
    const bool has_slot = table != log.tables.end() && record.slot < table->second.size();
    if (record.complete == 0) {
      unfinished += has_slot ? 0 : 1;
      continue;
    }
    Finding& finding = failures.emplace_back(decode_device_record(record, launches)).finding;
    finding.count = std::max<uint64_t>(has_slot ? count_in(table->second[record.slot]) : record.count, 1);
    if ((record.kind == WC_KIND_EXPECTATION || record.kind == WC_KIND_TEST_EXPECTATION) &&
        finding.count > 1) {
      finding.notes.emplace_back("a thread is counted each time that it fails here");
    }
    if (has_slot) {
      unexplained -= std::min(unexplained, finding.count);
    } else {
      finding.notes.emplace_back("the context has ended, so more threads may have failed");
    }
  }
  // Threads race to the log, but the report should be the same on every run.
  std::ranges::sort(failures, {}, [](const Failure& failure) {
    const Finding& finding = failure.finding;
    return std::tie(finding.stack[0].file, finding.stack[0].line, finding.subject, finding.kernel);
  });
  if (unfinished > 0) {
    failures.push_back(
        without_record("the context ended while a failed check was being recorded", unfinished));
  }
  if (unexplained > 0 || log.table_was_full) {
    failures.push_back(without_record("checks failed at more sites than there was room to describe",
                                      std::max<uint64_t>(unexplained, 1)));
    failures.back().finding.help = "fix the others, or synchronise more often";
  }
  return failures;
}

}  // namespace warpcheck::library
