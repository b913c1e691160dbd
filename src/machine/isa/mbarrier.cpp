// Barriers that live in shared memory. To observers, an arrival is an atomic update that releases and a
// successful wait is a read that acquires. Both are of the half of the barrier's word that belongs to the
// phase's parity, so that a slow waiter does not acquire what others have since done in the next phase.
#include "machine/isa/mbarrier.hpp"

#include "machine/async_copies.hpp"

namespace warpcheck::machine::isa {
namespace {

// The token that an arrival returns is the barrier's state before that arrival.
struct State {
  uint64_t pending : 20;
  uint64_t expected : 20;
  int64_t bytes : 23;
  uint64_t parity : 1;
};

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

// Calls `use` for each barrier, with just its lanes active. The state is null where the address is bad, or
// the barrier has been invalidated.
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
    const uint64_t generic = address + kSharedWindow;
    const Region* region = warp.block().shared_region(generic);
    if (region != nullptr && region->contains(generic, sizeof(State)) && address % sizeof(State) == 0) {
      auto* state = reinterpret_cast<State*>(region->data + (generic - region->address));
      if (is_invalidated(*state)) note_misuse(op, warp, lanes, Misuse::invalidated_barrier);
      use(static_cast<uint32_t>(address), is_invalidated(*state) ? nullptr : state);
      continue;
    }
    uint64_t ignored = 0;
    Access(warp, op, {.space = Space::shared, .size = sizeof(State)}, &ignored, 0).read({addresses});
    use(0, nullptr);
  }
}

// Shows the observers an access to one half of the barrier. If that half is undefined, returns its origin.
Origin touch(const Op& op, Warp& warp, Action action, Ordering ordering, uint32_t parity) {
  uint32_t ignored = 0;
  Access access(warp, op,
                {.action = action,
                 .space = Space::shared,
                 .ordering = ordering,
                 .scope = Scope::block,
                 .size = sizeof ignored,
                 .is_result_used = action == Action::read},
                &ignored, 0);
  access.carry_out({warp.lanes<void>(op.slots[kBarrier]), int64_t{4} * parity}, [] {});
  return access.undefined.lanes != 0 ? access.undefined.origins[first_lane(access.undefined.lanes)] : 0;
}

const Op* change(const Op* op, Warp& warp) {
  const auto how = op->mode<Change>();
  auto& copies = warp.block().extension<AsyncCopies>();
  for_each_barrier(*op, warp, [&](uint32_t barrier, State* state) {
    if (state == nullptr) return;
    if (how.takes_copies) copies.hand_over(*op, warp, barrier);
    Lanes in_phase = 0;
    for (const int lane : EachLane(warp.active())) {
      const uint32_t count = warp.lanes<uint32_t>(op->slots[kCount])[lane];
      const int32_t bytes = warp.lanes<int32_t>(op->slots[kBytes])[lane];
      warp.lanes<State>(op->slots[kResult])[lane] = *state;
      if (count > state->pending) note_misuse(*op, warp, lane_bit(lane), Misuse::excess_arrivals, count);
      if (static_cast<uint32_t>(bytes) > kLargestCount)
        note_misuse(*op, warp, lane_bit(lane), Misuse::transaction_bytes, bytes);
      state->bytes += how.completes_bytes ? -bytes : bytes;
      state->pending -= count;
      state->expected -= how.drops ? count : 0;
      in_phase |= lane_bit(lane);
      const bool completes = state->pending == 0 && state->bytes == 0 && (count != 0 || bytes != 0);
      if (!completes && warp.active() >> lane != 1) continue;
      const Warp::View view(warp, warp.frame(), std::exchange(in_phase, 0));
      touch(*op, warp, Action::update, how.ordering, state->parity);
      if (!completes) continue;
      if (!how.may_complete) note_misuse(*op, warp, lane_bit(lane), Misuse::forbidden_completion);
      state->pending = state->expected;
      state->parity ^= 1;
      copies.on_phase_complete(barrier);
    }
    if (how.invalidates) *state = kInvalidated;
  });
  return op + 1;
}

const Op* check_expected_arrivals(const Op* op, Warp& warp) {
  const auto* counts = warp.lanes<uint32_t>(op->slots[0]);
  const Lanes wrong =
      lanes_where(warp.active(), [&](int lane) { return counts[lane] == 0 || counts[lane] > kLargestCount; });
  if (wrong != 0) note_misuse(*op, warp, wrong, Misuse::expected_arrivals, counts[first_lane(wrong)]);
  return op + 1;
}

// The count is the parity of the phase that is waited for.
const Op* test(const Op* op, Warp& warp) {
  const auto* parities = warp.lanes<uint32_t>(op->slots[kCount]);
  Lanes passed = 0;
  for_each_barrier(*op, warp, [&](uint32_t barrier, const State* state) {
    const Lanes lanes = warp.active();
    const Lanes done =
        lanes_where(lanes, [&](int lane) { return state == nullptr || parities[lane] % 2 != state->parity; });
    passed |= done;
    if (state == nullptr) return;
    if (done != lanes) warp.poll(mix(mix(barrier, std::bit_cast<uint64_t>(*state)), lanes));
    const Warp::View view(warp, warp.frame(), done != 0 ? done : lane_bit(first_lane(lanes)));
    const Ordering ordering = done != 0 ? op->mode<Ordering>() : Ordering::relaxed;
    if (const Origin origin = touch(*op, warp, Action::read, ordering, state->parity ^ 1); origin != 0) {
      warp.block().launch().notify(&Observer::on_undefined_use, warp.place(*op), Use::branch, origin);
      passed |= lanes;
    }
    if (done != 0) warp.block().extension<AsyncCopies>().on_phase_seen(barrier);
  });
  warp.set_predicate(op->slots[kResult], passed);
  return op + 1;
}

Value emit_barrier_address(Lowering& l, size_t operand) {
  l.kernel().abilities().orders_memory = true;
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
  l.emit(check_expected_arrivals, {}, {l.input(1, Type::u32)});
  l.emit(fresh.run, {state}, {l.input(1, Type::u32)});
  const Address address{emit_barrier_address(l, 0)};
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

void emit_complete_transaction(Lowering& l, Value barrier, Value bytes) {
  l.kernel().abilities().orders_memory = true;
  emit_change(l, l.temporary(Type::b64), {barrier, number(l, 0), bytes}, {.completes_bytes = true});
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
  // This matters only to the other blocks of a cluster.
  forms.add("fence .mbarrier_init .release .cluster", [](Lowering& /*l*/) {});
}

}  // namespace warpcheck::machine::isa
