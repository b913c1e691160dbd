// Barriers that live in shared memory. To observers, an arrival is an atomic update that releases and a
// successful wait is a read that acquires. Both are of the half of the barrier's word that belongs to the
// phase's parity, so that a slow waiter does not acquire what others have since done in the next phase.
#include "machine/isa/mbarrier.hpp"

#include "machine/async_copies.hpp"

namespace warpcheck::machine::isa {
namespace {

using State = MbarrierState;

constexpr uint32_t kLargestCount = (1 << 20) - 1;
// No barrier in use is in this state, since none may expect so many bytes.
constexpr State kInvalidated{
    .pending = kLargestCount, .expected = 0, .bytes = 2 * kLargestCount, .parity = 0};

bool is_invalidated(State state) { return state.bytes == kInvalidated.bytes && state.expected == 0; }

enum Operands { kResult, kBarrier, kCount, kBytes };

struct Change {
  Ordering ordering = Ordering::release;
  bool drops = false;
  bool completes_bytes = false;
  bool takes_copies = false;
  bool may_complete = true;
  bool invalidates = false;
};

void note_misuse(const Op& op, const Warp& warp, Lanes lanes, Misuse misuse, uint32_t number = 0) {
  warp.block().launch().notify(&Observer::on_misuse, Place{warp, warp.frame(), op, lanes}, misuse, number);
}

// Calls `use` for each barrier, with just its lanes active. It is empty where there is no valid one.
template <class Visit>
void for_each_barrier(const Op& op, Warp& warp, Visit use) {
  if (warp.frame().shadow.any()) {
    require_defined(op, warp, op.site->operands[kBarrier], Use::address);
    for (const Value& input : std::span(op.site->operands).subspan(kCount))
      require_defined(op, warp, input, Use::atomic);
    warp.frame().shadow.define(op.slots[kResult], warp.active());
  }
  const auto* addresses = warp.lanes<uint64_t>(op.slots[kBarrier]);
  for (Lanes rest = warp.active(); rest != 0;) {
    const uint64_t address = addresses[first_lane(rest)];
    const Lanes lanes = lanes_where(rest, [&](int lane) { return addresses[lane] == address; });
    rest &= ~lanes;
    const Warp::View view(warp, warp.frame(), lanes);
    use(find_mbarrier(op, warp, address));
  }
}

// Shows the observers an access to one half of the barrier. If that half is undefined, returns its origin.
// The scope is always the cluster's, which is Exemption::mbarrier_spans_cluster.
Origin touch(const Op& op, Warp& warp, const Mbarrier& barrier, Action action, Ordering ordering,
             uint32_t parity) {
  uint32_t ignored = 0;
  Access access(warp, op,
                {.action = action,
                 .space = Space::shared,
                 .ordering = ordering,
                 .scope = Scope::cluster,
                 .size = sizeof ignored,
                 .is_result_used = action == Action::read},
                &ignored, 0);
  const Completion phase = barrier.current_phase();
  if (action == Action::update) access.completion = &phase;
  access.carry_out(at_address(barrier.address + uint64_t{4} * parity), [] {});
  return access.undefined.lanes != 0 ? access.undefined.origins[first_lane(access.undefined.lanes)] : 0;
}

// Applies one lane's change, and returns whether that completes the phase.
bool apply(const Op& op, const Warp& warp, int lane, const Mbarrier& barrier, Change how, uint32_t count,
           uint32_t bytes) {
  State& state = barrier.state;
  if (count > state.pending) note_misuse(op, warp, lane_bit(lane), Misuse::excess_arrivals, count);
  if (bytes > kLargestCount) note_misuse(op, warp, lane_bit(lane), Misuse::transaction_bytes, bytes);
  (how.completes_bytes ? barrier.history.bytes.sent : barrier.history.bytes.expected) += bytes;
  state.bytes += static_cast<int32_t>(how.completes_bytes ? -bytes : bytes);
  state.pending -= count;
  state.expected -= how.drops ? count : 0;
  return state.pending == 0 && state.bytes == 0 && (count != 0 || bytes != 0);
}

void begin_next_phase(const Mbarrier& barrier) {
  barrier.state.pending = barrier.state.expected;
  barrier.state.parity ^= 1;
  ++barrier.history.phases;
  barrier.history.waiting = 0;
  barrier.history.earlier_bytes = std::exchange(barrier.history.bytes, {});
  barrier.owner.extension<AsyncCopies>().on_phase_complete(barrier.position);
}

const Op* change(const Op* op, Warp& warp) {
  const auto how = op->mode<Change>();
  for_each_barrier(*op, warp, [&](const std::optional<Mbarrier>& barrier) {
    if (!barrier) return;
    if (how.takes_copies) warp.block().extension<AsyncCopies>().hand_over(*op, warp, barrier->position);
    Lanes in_phase = 0;
    for (const int lane : EachLane(warp.active())) {
      warp.lanes<State>(op->slots[kResult])[lane] = barrier->state;
      const bool completes =
          apply(*op, warp, lane, *barrier, how, warp.lanes<uint32_t>(op->slots[kCount])[lane],
                warp.lanes<uint32_t>(op->slots[kBytes])[lane]);
      in_phase |= lane_bit(lane);
      if (!completes && warp.active() >> lane != 1) continue;
      const Warp::View view(warp, warp.frame(), std::exchange(in_phase, 0));
      touch(*op, warp, *barrier, Action::update, how.ordering, barrier->state.parity);
      if (!completes) continue;
      if (!how.may_complete) note_misuse(*op, warp, lane_bit(lane), Misuse::forbidden_completion);
      begin_next_phase(*barrier);
    }
    if (how.invalidates) barrier->state = kInvalidated;
  });
  return op + 1;
}

// Operands: the count and the barrier, which a store sets up next.
const Op* prepare(const Op* op, Warp& warp) {
  const auto* counts = warp.lanes<uint32_t>(op->slots[0]);
  const Lanes wrong =
      lanes_where(warp.active(), [&](int lane) { return counts[lane] == 0 || counts[lane] > kLargestCount; });
  if (wrong != 0) note_misuse(*op, warp, wrong, Misuse::expected_arrivals, counts[first_lane(wrong)]);
  for (const int lane : EachLane(warp.active())) {
    const uint64_t address = warp.lanes<uint64_t>(op->slots[1])[lane] + kSharedWindow;
    const Region* region = warp.block().shared_region(address);
    if (region == nullptr || !region->contains(address, sizeof(State))) continue;
    auto& history =
        warp.block().extension<Mbarriers>().by_position[region->position + (address - region->address)];
    history = {region, history.phases, history.phases};
  }
  return op + 1;
}

// The count is the parity of the phase that is waited for.
const Op* test(const Op* op, Warp& warp) {
  const auto* parities = warp.lanes<uint32_t>(op->slots[kCount]);
  Lanes passed = 0;
  for_each_barrier(*op, warp, [&](const std::optional<Mbarrier>& barrier) {
    const Lanes lanes = warp.active();
    if (!barrier || &barrier->owner != &warp.block()) {
      if (barrier) note_misuse(*op, warp, lanes, Misuse::remote_address, barrier->owner.rank());
      passed |= lanes;
      return;
    }
    const State state = barrier->state;
    const Lanes done = lanes_where(lanes, [&](int lane) { return parities[lane] % 2 != state.parity; });
    passed |= done;
    if (done != lanes) {
      warp.poll(mix(mix(barrier->address, std::bit_cast<uint64_t>(state)), lanes));
      barrier->history.waiting |= 1U << warp.index();
    }
    const Warp::View view(warp, warp.frame(), done != 0 ? done : lane_bit(first_lane(lanes)));
    const Ordering ordering = done != 0 ? op->mode<Ordering>() : Ordering::relaxed;
    if (const Origin origin = touch(*op, warp, *barrier, Action::read, ordering, state.parity ^ 1);
        origin != 0) {
      warp.block().launch().notify(&Observer::on_undefined_use, warp.place(*op), Use::branch, origin);
      passed |= lanes;
    }
    if (done == 0) return;
    warp.block().extension<AsyncCopies>().on_phase_seen(barrier->position);
    Completion seen = barrier->current_phase();
    --seen.count;
    warp.block().notify(&BlockObserver::on_completion_seen, warp.place(*op), seen,
                        ordering == Ordering::acquire);
  });
  warp.set_predicate(op->slots[kResult], passed);
  return op + 1;
}

Value emit_barrier_address(Lowering& l, size_t operand) {
  l.kernel().abilities().has_narrow_scopes = l.kernel().abilities().orders_memory = true;
  return emit_shared_address(l, operand, l.choice({".shared", ".shared::cta", ".shared::cluster"}) == 3);
}

Value number(Lowering& l, uint32_t value) { return l.constant(value, Type::u32); }

void emit_change(Lowering& l, Value token, const std::vector<Value>& inputs, Change how) {
  l.emit(change, {token}, inputs, {Flow::own}).with_mode(how);
}

void lower_init(Lowering& l) {
  l.expect_operands(2);
  const Value state = l.temporary(Type::b64);
  const Operation fresh =
      sparse([](uint32_t count) { return std::bit_cast<uint64_t>(State{count, count, 0, 0}); });
  l.emit(fresh.run, {state}, {l.input(1, Type::u32)});
  const Address address{emit_barrier_address(l, 0)};
  l.emit(prepare, {}, {l.input(1, Type::u32), address.base});
  emit_store(l, address, {state}, access_mode(Action::write, Space::shared, address, sizeof(State)));
}

void lower_arrival(Lowering& l) {
  const bool has_number = l.operand_count() > 2;
  const bool expects = l.has(".expect_tx");
  l.expect_operands(has_number || expects ? 3 : 2);
  const std::vector inputs{emit_barrier_address(l, 1),
                           has_number && !expects ? l.input(2, Type::u32) : number(l, 1),
                           expects ? l.input(2, Type::u32) : number(l, 0)};
  emit_change(l, l.output(0, Type::b64), inputs,
              {.ordering = ordering_of(l, Ordering::release),
               .drops = l.has(".arrive_drop"),
               .may_complete = !l.has(".noComplete")});
}

void lower_test(Lowering& l) {
  if (!l.has(".try_wait") || l.operand_count() != 4) l.expect_operands(3);
  const Value parity = l.has(".parity") ? l.input(2, Type::u32) : l.temporary(Type::u32);
  if (!l.has(".parity")) {
    l.emit(sparse([](uint64_t token) -> uint32_t { return std::bit_cast<State>(token).parity; }).run,
           {parity}, {l.input(2, Type::b64)});
  }
  const Value barrier = emit_barrier_address(l, 1);
  l.emit(test, {l.output(0, Type::pred)}, {barrier, parity}, {Flow::own})
      .with_mode(ordering_of(l, Ordering::acquire));
}

Value emit_wide_base(Lowering& l, Value base) {
  return width_of(base.type) == Width::wide ? base : emit_resize(l, l.temporary(Type::b64), base);
}

}  // namespace

Value emit_flat_address(Lowering& l, size_t operand) {
  const Address address = l.address(l.operand(operand));
  return emit_wide_base(l, emit_add(l, address.base, address.displacement));
}

Value emit_shared_address(Lowering& l, size_t operand, bool is_generic) {
  const Value address = emit_flat_address(l, operand);
  const Value shared = l.temporary(Type::b64);
  // A variable's name gives a generic address wherever the instruction's first space is not the shared one.
  const Operation convert = is_generic ? dense([](uint64_t generic) { return generic - kSharedWindow; })
                                       : dense([](uint64_t any) { return any & UINT32_MAX; });
  l.emit(convert.run, {shared}, {address}, {Flow::bitwise});
  return shared;
}

std::optional<Mbarrier> find_mbarrier(const Op& op, Warp& warp, uint64_t address) {
  const auto [owner, generic, rank] = warp.block().owner_of(address + kSharedWindow);
  const Region* region = owner != nullptr ? owner->shared_region(generic) : nullptr;
  if (region == nullptr || !region->contains(generic, sizeof(State)) || address % sizeof(State) != 0) {
    uint64_t ignored = 0;
    Access(warp, op, {.space = Space::shared, .size = sizeof(State)}, &ignored, 0).read(at_address(address));
    return std::nullopt;
  }
  auto& state = *reinterpret_cast<State*>(region->data + (generic - region->address));
  if (is_invalidated(state)) {
    note_misuse(op, warp, warp.active(), Misuse::invalidated_barrier);
    return std::nullopt;
  }
  const auto position = static_cast<uint32_t>(region->position + (generic - region->address));
  Mbarriers::History& history = owner->extension<Mbarriers>().by_position[position];
  history.region = region;
  return Mbarrier{address, *owner, position, state, history};
}

void complete_transaction(const Op& op, Warp& warp, const Mbarrier& barrier, uint32_t bytes) {
  const bool completes =
      apply(op, warp, first_lane(warp.active()), barrier, {.completes_bytes = true}, 0, bytes);
  touch(op, warp, barrier, Action::update, Ordering::release, barrier.state.parity);
  if (completes) begin_next_phase(barrier);
  barrier.owner.note_progress();
}

void add_mbarrier_forms(Forms& forms) {
  const std::string own = " [.shared|.shared::cta] .b64";
  const std::string any = " [.cta|.cluster] [.shared|.shared::cta|.shared::cluster] .b64";
  forms.add("mbarrier .init" + own, lower_init);
  forms.add("mbarrier .inval" + own, [](Lowering& l) {
    l.expect_operands(1);
    emit_change(l, l.temporary(Type::b64), {emit_barrier_address(l, 0), number(l, 0), number(l, 0)},
                {.ordering = Ordering::relaxed, .invalidates = true});
  });
  forms.add("mbarrier .arrive|.arrive_drop [.expect_tx|.noComplete] [.release|.relaxed]" + any,
            lower_arrival);
  forms.add("mbarrier .expect_tx|.complete_tx [.relaxed]" + any, [](Lowering& l) {
    l.expect_operands(2);
    emit_change(l, l.temporary(Type::b64), {emit_barrier_address(l, 0), number(l, 0), l.input(1, Type::u32)},
                {.ordering = Ordering::relaxed, .completes_bytes = l.has(".complete_tx")});
  });
  forms.add("mbarrier .test_wait|.try_wait [.parity] [.acquire|.relaxed] [.cta|.cluster]" + own, lower_test);
  forms.add("mbarrier .pending_count .b64", [](Lowering& l) {
    lower(l, sparse([](uint64_t token) -> uint32_t { return std::bit_cast<State>(token).pending; }),
          {Type::u32, Type::b64});
  });
  // Without .noinc, it first adds the arrival that it makes.
  forms.add("cp .async .mbarrier .arrive [.noinc]" + own, [](Lowering& l) {
    l.expect_operands(1);
    emit_change(l, l.temporary(Type::b64),
                {emit_barrier_address(l, 0), number(l, l.has(".noinc") ? 1 : 0), number(l, 0)},
                {.takes_copies = true});
  });
}

}  // namespace warpcheck::machine::isa
