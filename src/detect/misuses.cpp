#include "detect/misuses.hpp"

#include <fmt/format.h>

#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using machine::Misuse;

void describe_misuse(Finding& finding, Misuse misuse, uint32_t number) {
  using report::counted;
  switch (misuse) {
    case Misuse::bulk_size:
      finding.message = fmt::format("a bulk copy of {}, which is no multiple of 16", counted(number, "byte"));
      finding.help = "round the size to a multiple of 16, and move the rest with ordinary accesses";
      break;
    case Misuse::expected_arrivals:
      finding.message = fmt::format("an mbarrier is set up to expect {}", counted(number, "arrival"));
      finding.help = "the count must be from 1 to 1,048,575";
      break;
    case Misuse::excess_arrivals:
      finding.message = "an mbarrier gets more arrivals than its phase still expects";
      finding.help =
          "initialise it with the number of arrivals in each phase, and count arrive.expect_tx as one";
      break;
    case Misuse::transaction_bytes:
      finding.message = fmt::format("an mbarrier is told of a transaction of {}", counted(number, "byte"));
      finding.help = "the most is 1,048,575";
      break;
    case Misuse::forbidden_completion:
      finding.message = "an arrival with .noComplete completes the mbarrier's phase";
      finding.help = "make the last arrival of a phase without .noComplete";
      break;
    case Misuse::invalidated_barrier:
      finding.message = "an mbarrier is used after mbarrier.inval";
      finding.help = "invalidate it only when every thread has finished with it, or initialise it again";
      break;
  }
}

}  // namespace

void Misuses::on_misuse(const Place& place, Misuse misuse, uint32_t number) {
  const Kind kind = misuse == Misuse::bulk_size ? Kind::misaligned : Kind::barrier_divergence;
  reporter_.note(place, kind, hash_of(line_of(place), misuse), [&](Finding& finding) {
    finding.subject = fmt::format("misuse {}", static_cast<int>(misuse));
    describe_misuse(finding, misuse, number);
  });
}

}  // namespace warpcheck::detect
