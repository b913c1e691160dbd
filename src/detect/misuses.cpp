#include "detect/misuses.hpp"

#include <fmt/format.h>

#include "machine/device_runtime.hpp"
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
    case Misuse::repeated_cluster_arrival:
      finding.message =
          "a thread arrives at the cluster's barrier again, and has not waited since its last arrival";
      finding.help = "follow each barrier.cluster.arrive with one barrier.cluster.wait";
      break;
    case Misuse::absent_block:
      finding.message =
          fmt::format("an access to the shared memory of rank {}{}, which the cluster does not have", number,
                      number + 1 == machine::kMostSharedInCluster ? " or more" : "");
      finding.help =
          "launch the kernel with clusters that are large enough, or keep ranks and masks within them";
      break;
    case Misuse::remote_address:
      finding.message = fmt::format(
          "an instruction that reaches only its own block's shared memory is given an address in rank {}",
          number);
      finding.help = "use a generic address or .shared::cluster; a block can wait only for its own mbarriers";
      break;
    case Misuse::lacks_clusters:
      finding.message = "an asynchronous store or copy within the cluster, in a launch without clusters";
      finding.help =
          "a GPU takes this for an illegal instruction; launch the kernel with a cluster dimension";
      break;
    case Misuse::distant_barrier:
      finding.message = fmt::format(
          "an asynchronous store or copy writes to rank {}, and signals an mbarrier of another block",
          number);
      finding.help = "map the mbarrier's address to the same block as the target's";
      break;
    case Misuse::private_argument:
      finding.message =
          fmt::format("argument {} of a child kernel points to its parent's shared memory", number + 1);
      finding.help = "a child can reach only global and constant memory";
      break;
    case Misuse::bad_child_launch:
      finding.message =
          number == machine::DeviceRuntime::kInvalidConfiguration
              ? "a child kernel does not run: its grid, its block or its shared memory is empty or too large"
              : "a child kernel does not run: its function, its arguments or its stream is not valid in this "
                "grid";
      break;
    case Misuse::uneven_warpgroup:
      finding.message = "the warps of a warpgroup meet with different wgmma instructions or descriptors";
      finding.help = "all four warps must run the same wgmma, on the same tiles";
      break;
  }
}

Kind kind_of(Misuse misuse) {
  if (misuse == Misuse::bulk_size) return Kind::misaligned;
  if (misuse == Misuse::bad_child_launch) return Kind::invalid_launch;
  if (misuse == Misuse::private_argument) return Kind::invalid_address;
  const bool is_of_address = misuse >= Misuse::absent_block && misuse <= Misuse::distant_barrier;
  return is_of_address ? Kind::invalid_address : Kind::barrier_divergence;
}

}  // namespace

void Misuses::on_misuse(const Place& place, Misuse misuse, uint32_t number) {
  reporter_.note(place, kind_of(misuse), hash_of(line_of(place), misuse), [&](Finding& finding) {
    finding.subject = fmt::format("misuse {}", static_cast<int>(misuse));
    describe_misuse(finding, misuse, number);
  });
}

void Misuses::on_register_hazard(const Place& place, machine::RegisterHazard hazard,
                                 const machine::Site* product) {
  using enum machine::RegisterHazard;
  // One missing wait makes every later use of the accumulators a fault.
  const uint64_t key =
      hash_of(hazard, hazard == lacks_fence ? line_of(place) : hash_of_pointer(product->code));
  reporter_.note(place, Kind::data_race, key, [&](Finding& finding) {
    if (hazard == lacks_fence) {
      finding.message = "a wgmma uses registers with no wgmma.fence since they were last set";
      finding.help =
          "run wgmma.fence before the first wgmma, and after changing accumulators or the registers of A";
      return;
    }
    finding.message = hazard == reads_sum ? "an accumulator is read while a wgmma on it is in flight"
                                          : "a register is changed while a wgmma that uses it is in flight";
    finding.related.push_back({"wgmma issued", reporter_.stack_of(std::span(&product, 1))});
    finding.help = "run wgmma.commit_group, and a wgmma.wait_group that covers that group, first";
  });
}

}  // namespace warpcheck::detect
