// Instructions in which the lanes of a warp exchange values.
#include "machine/block.hpp"
#include "machine/definedness.hpp"
#include "machine/isa/adapters.hpp"
#include "machine/isa/float_mode.hpp"
#include "machine/rendezvous.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine::isa {
namespace {

Lanes undefined_lanes_in(const Exchange& exchange) {
  return exchange.undefined != nullptr ? exchange.undefined->lanes : 0;
}

// Makes some bits of a lane's result undefined, because of what the culprits offered.
void undefine(const Op& op, Warp& warp, const Exchange& exchange, size_t result, int lane, uint64_t bits,
              Lanes culprits) {
  if (culprits == 0) return;
  warp.frame().shadow.undefine(op.slots[result], lane, bits,
                               exchange.undefined->origins[first_lane(culprits)] | kComputed);
  warp.interrupt();
}

enum class Shuffle { up, down, butterfly, index };

void spoil_shuffled(const Op& op, Warp& warp, const Exchange& exchange, const PerLane<int>& sources,
                    Lanes strays) {
  RegisterShadow& shadow = warp.frame().shadow;
  Origin absence = 0;
  for (Observer* observer : warp.block().launch().machine().observers) {
    if (strays != 0) absence |= observer->on_absent_source({warp, warp.frame(), op, strays});
  }
  for (const int lane : EachLane(warp.active())) {
    const int source = sources[lane];
    if (has_lane(strays, lane)) {
      if (absence != 0) shadow.undefine(op.slots[kResult], lane, UINT32_MAX, absence);
    } else if (const UndefinedBits* choice = shadow.find(op.slots[kFirstOwnOperand], lane_bit(lane))) {
      shadow.undefine(op.slots[kResult], lane, UINT32_MAX, choice->origins[lane] | kComputed);
    } else if (has_lane(undefined_lanes_in(exchange), source)) {
      shadow.undefine(op.slots[kResult], lane, exchange.undefined->bits[source],
                      exchange.undefined->origins[source]);
    }
  }
  if (shadow.any()) warp.interrupt();
}

// `T` is an int, or a vector of them.
template <class T>
struct Source {
  T lane;
  decltype(T() < T()) is_in_range;
};

template <Shuffle Kind, class T>
[[gnu::always_inline]] inline Source<T> source_for(const T& lane, const T& given_choice, const T& control) {
  const T choice = given_choice & 31;
  const T segment = control >> 8 & 31;
  const T edge = (lane & segment) | (control & 31 & ~segment);
  const T wanted = Kind == Shuffle::up          ? lane - choice
                   : Kind == Shuffle::down      ? lane + choice
                   : Kind == Shuffle::butterfly ? lane ^ choice
                                                : (lane & segment) | (choice & ~segment);
  const auto is_in_range = Kind == Shuffle::up ? wanted >= edge : wanted <= edge;
  return {is_in_range ? wanted : lane, is_in_range};
}

// The usual case, which needs no meeting: all 32 lanes are here, each names them all, and nothing is
// undefined.
bool is_plain_exchange(const Op& op, const Warp& warp) {
  if (warp.active() != kAllLanes || may_be_undefined(op, warp)) return false;
  const auto* masks = warp.lanes<Lanes>(op.slots[kMemberMask]);
  Words common = vector_at(masks);
  for (int first = kEight; first < kWarpSize; first += kEight) common &= vector_at(masks + first);
  return !has_any_bit(~common);
}

// For each of eight lane numbers, that lane's word.
[[gnu::always_inline]] inline Words picked_from_warp(const uint32_t* words, const Words& lanes) {
#ifdef __clang__  // It has no shuffle by a vector.
  return gathered([&](int lane) { return words[lanes[lane]]; });
#else
  const auto from_sixteen = [&](int first) __attribute__((always_inline)) {
    return __builtin_shuffle(vector_at(words + first), vector_at(words + first + kEight), lanes);
  };
  return (lanes & 16) != 0 ? from_sixteen(16) : from_sixteen(0);
#endif
}

template <Shuffle Kind>
const Op* shuffle_or_meet(const Op* op, Warp& warp) {
  if (!is_plain_exchange(*op, warp)) return meet(op, warp);
  const auto* choices = warp.lanes<uint32_t>(op->slots[kFirstOwnOperand]);
  const auto* controls = warp.lanes<uint32_t>(op->slots[kFirstOwnOperand + 1]);
  const auto* offered = warp.lanes<uint32_t>(op->slots[kOffered]);
  std::array<Words, kWarpSize / kEight> taken;
  Words flags{};
#pragma GCC unroll 4
  for (int first = 0; first < kWarpSize; first += kEight) {
    const Source<SignedWords> source =
        source_for<Kind>(reinterpret_cast<SignedWords>(kFirstEight) + first,
                         vector_at<SignedWords>(choices + first), vector_at<SignedWords>(controls + first));
    taken[first / kEight] = picked_from_warp(offered, reinterpret_cast<Words>(source.lane));
    flags |= reinterpret_cast<Words>(source.is_in_range) & vector_at(&kLaneBits<Lanes>[first]);
  }
  Lanes in_range = 0;
  for (int lane = 0; lane < kEight; ++lane) in_range |= flags[lane];
  for (size_t eight = 0; eight < taken.size(); ++eight)
    put_vector(warp.results<Words>(op->slots[kResult]) + eight, taken[eight]);
  warp.set_predicate(op->slots[kResultFlag], in_range);
  return warp.proceed(op + 1);
}

template <Shuffle Kind>
void shuffle(const Op& op, Warp& warp, const Exchange& exchange) {
  const auto* choices = warp.lanes<uint32_t>(op.slots[kFirstOwnOperand]);
  const auto* controls = warp.lanes<uint32_t>(op.slots[kFirstOwnOperand + 1]);
  auto* results = warp.lanes<uint32_t>(op.slots[kResult]);
  PerLane<int> sources;
  Lanes in_range = 0;
  Lanes strays = 0;
  for (const int lane : EachLane(warp.active())) {
    const auto [source, is_in_range] =
        source_for<Kind, int>(lane, static_cast<int>(choices[lane]), static_cast<int>(controls[lane]));
    sources[lane] = source;
    const bool is_present = has_lane(exchange.members[lane], source);
    results[lane] = is_present ? exchange.values[source] : 0;
    in_range |= Lanes{is_in_range} << lane;
    strays |= Lanes{!is_present} << lane;
  }
  warp.set_predicate(op.slots[kResultFlag], in_range);
  if (strays != 0 || exchange.undefined != nullptr || warp.frame().shadow.any())
    spoil_shuffled(op, warp, exchange, sources, strays);
}

// Calls `decide` once for each group, with its members and those of them that are active.
template <class Decide>
void for_each_group(const Warp& warp, const Exchange& exchange, Decide decide) {
  for (Lanes rest = warp.active(); rest != 0;) {
    const Lanes members = exchange.members[first_lane(rest)];
    decide(members, rest & members);
    rest &= ~members;
  }
}

void set_flags(const Op& op, const Warp& warp, Lanes lanes, bool value) {
  Lanes& flags = warp.predicate(op.slots[kResultFlag]);
  flags = value ? flags | lanes : flags & ~lanes;
}

void set_results(const Op& op, const Warp& warp, Lanes lanes, uint32_t value) {
  auto* results = warp.lanes<uint32_t>(op.slots[kResult]);
  for (int lane = 0; lane < kWarpSize; ++lane)
    results[lane] = (lanes & kLaneBits<Lanes>[lane]) != 0 ? value : results[lane];
}

enum class Vote { all, any, uniform, ballot };

template <Vote Kind>
bool is_carried(Lanes ayes, Lanes members) {
  return Kind == Vote::any ? ayes != 0 : ayes == members || (Kind == Vote::uniform && ayes == 0);
}

template <Vote Kind>
const Op* vote_or_meet(const Op* op, Warp& warp) {
  if (!is_plain_exchange(*op, warp)) return meet(op, warp);
  const Lanes ayes = warp.predicate(op->slots[kOffered]);
  for (int eight = 0; Kind == Vote::ballot && eight < kWarpSize / kEight; ++eight)
    put_vector(warp.results<Words>(op->slots[kResult]) + eight, repeated(ayes));
  warp.set_predicate(op->slots[kResultFlag], is_carried<Kind>(ayes, kAllLanes) ? kAllLanes : 0);
  return warp.proceed(op + 1);
}

template <Vote Kind>
void vote(const Op& op, Warp& warp, const Exchange& exchange) {
  for_each_group(warp, exchange, [&](Lanes members, Lanes lanes) {
    const Lanes ayes = members & exchange.votes;
    const Lanes unknown = undefined_lanes_in(exchange) & members;
    const bool has_aye = (ayes & ~unknown) != 0;
    const bool has_no = (members & ~ayes & ~unknown) != 0;
    const bool is_settled = Kind == Vote::all ? has_no : Kind == Vote::any ? has_aye : has_aye && has_no;
    if (Kind == Vote::ballot) set_results(op, warp, lanes, ayes);
    set_flags(op, warp, lanes, is_carried<Kind>(ayes, members));
    for (const int lane : EachLane(unknown != 0 ? lanes : 0)) {
      if (Kind == Vote::ballot) undefine(op, warp, exchange, kResult, lane, unknown, unknown);
      if (Kind != Vote::ballot && !is_settled) undefine(op, warp, exchange, kResultFlag, lane, 1, unknown);
    }
  });
}

template <bool NeedsAll>
void match(const Op& op, Warp& warp, const Exchange& exchange) {
  PerLane<Lanes> matches{};
  for (const int lane : EachLane(warp.active())) {
    const Lanes members = exchange.members[lane];
    if (matches[lane] == 0) {
      const Lanes found =
          lanes_where(members, [&](int other) { return exchange.values[other] == exchange.values[lane]; });
      for (const int other : EachLane(found)) matches[other] = found;
    }
    const Lanes alike = matches[lane];
    warp.results<Lanes>(op.slots[kResult])[lane] = NeedsAll && alike != members ? 0 : alike;
    set_flags(op, warp, lane_bit(lane), alike == members);
    const Lanes unknown = undefined_lanes_in(exchange) & members;
    undefine(op, warp, exchange, kResult, lane, NeedsAll || has_lane(unknown, lane) ? members : unknown,
             unknown);
    if (NeedsAll) undefine(op, warp, exchange, kResultFlag, lane, 1, unknown);
  }
}

template <class T, class Function>
void reduce(const Op& op, Warp& warp, const Exchange& exchange) {
  for_each_group(warp, exchange, [&](Lanes members, Lanes lanes) {
    auto total = static_cast<T>(exchange.values[first_lane(members)]);
    for (const int lane : EachLane(members & (members - 1)))
      total = Function()(total, static_cast<T>(exchange.values[lane]));
    set_results(op, warp, lanes, total);
    for (const int lane : EachLane(lanes))
      undefine(op, warp, exchange, kResult, lane, UINT32_MAX, undefined_lanes_in(exchange) & members);
  });
}

void elect(const Op& op, Warp& warp, const Exchange& exchange) {
  for (const int lane : EachLane(warp.active())) {
    set_results(op, warp, lane_bit(lane), first_lane(exchange.members[lane]));
    set_flags(op, warp, lane_bit(lane), first_lane(exchange.members[lane]) == lane);
  }
}

const Op* synchronize_whole_warp(const Op* op, Warp& warp) {
  if (warp.active() != warp.alive()) return meet(op, warp);
  warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, warp.active());
  return warp.proceed(op + 1);
}

// The instruction's first operand is its result, flag or both, and its last is the member mask.
void emit_collective(Lowering& l, Finisher finisher, std::vector<Value> inputs, Handler handler = meet,
                     Quorum quorum = Quorum::masked) {
  std::vector<Value> outputs{l.temporary(Type::b32), l.temporary(Type::pred)};
  if (quorum == Quorum::masked) {
    const std::vector<ptx::Operand> results = l.parts(0);
    if (!l.has(".pred")) outputs[kResult] = l.output(results[0], Type::b32);
    if (l.has(".pred") || results.size() > 1) outputs[kResultFlag] = l.output(results.back(), Type::pred);
  }
  inputs.insert(inputs.begin(), l.input(l.operand_count() - 1, Type::b32));
  l.emit(handler, outputs, inputs, {Flow::own}).with_mode(quorum).immediate =
      reinterpret_cast<int64_t>(finisher);
}

// For instructions that offer one value and have no other input.
void lower_simple(Lowering& l, Finisher finisher, Type type) {
  l.expect_operands(3);
  emit_collective(l, finisher, {l.input(1, type)});
}

template <Shuffle Kind>
void lower_shuffle(Lowering& l) {
  l.expect_operands(5);
  emit_collective(l, shuffle<Kind>, {l.input(1, Type::b32), l.input(2, Type::b32), l.input(3, Type::b32)},
                  has_wide_vectors() ? vectorized<shuffle_or_meet<Kind>>() : meet);
}

template <Vote Kind>
void lower_vote(Lowering& l) {
  l.expect_operands(3);
  emit_collective(l, vote<Kind>, {l.input(1, Type::pred)},
                  has_wide_vectors() ? vectorized<vote_or_meet<Kind>>() : meet);
}

template <class T>
Finisher reduction(const Lowering& l) {
  if (l.has(".min")) return reduce<T, decltype([](T a, T b) { return std::min(a, b); })>;
  if (l.has(".max")) return reduce<T, decltype([](T a, T b) { return std::max(a, b); })>;
  if (l.has(".add")) return reduce<uint32_t, std::plus<>>;
  if (l.has(".and")) return reduce<uint32_t, std::bit_and<>>;
  return l.has(".or") ? reduce<uint32_t, std::bit_or<>> : reduce<uint32_t, std::bit_xor<>>;
}

template <bool IsMax, bool KeepsNan>
struct FloatExtremum {
  uint32_t operator()(uint32_t a, uint32_t b) const {
    constexpr FloatMode kMode{.is_max = IsMax, .keeps_nan = KeepsNan};
    return std::bit_cast<uint32_t>(canonical(kMode.pick(std::bit_cast<float>(a), std::bit_cast<float>(b))));
  }
};

void lower_float_reduction(Lowering& l) {
  static constexpr std::array kFinishers{
      reduce<uint32_t, FloatExtremum<false, false>>, reduce<uint32_t, FloatExtremum<false, true>>,
      reduce<uint32_t, FloatExtremum<true, false>>, reduce<uint32_t, FloatExtremum<true, true>>};
  l.expect_operands(3);
  const Value offered = l.temporary(Type::f32);
  const Operation prepare = l.has(".abs") ? sparse([](float a) { return canonical(std::abs(a)); })
                                          : sparse([](float a) { return canonical(a); });
  l.emit(prepare.run, {offered}, {l.input(1, Type::f32)});
  emit_collective(l, kFinishers.at((l.has(".max") ? 2 : 0) + (l.has(".NaN") ? 1 : 0)), {offered});
}

const Op* active_mask(const Op* op, Warp& warp) {
  return produce<Lanes>(op, warp, [&](Lanes* results) { std::fill_n(results, kWarpSize, warp.active()); });
}

}  // namespace

void add_collective_forms(Forms& forms) {
  forms.add("shfl .sync .up|.down|.bfly|.idx .b32", [](Lowering& l) {
    static constexpr std::array kShuffles{lower_shuffle<Shuffle::up>, lower_shuffle<Shuffle::down>,
                                          lower_shuffle<Shuffle::butterfly>, lower_shuffle<Shuffle::index>};
    kShuffles.at(l.choice({".up", ".down", ".bfly"}))(l);
  });
  forms.add("vote .sync .all|.any|.uni .pred", [](Lowering& l) {
    static constexpr std::array kVotes{lower_vote<Vote::all>, lower_vote<Vote::any>,
                                       lower_vote<Vote::uniform>};
    kVotes.at(l.choice({".all", ".any"}))(l);
  });
  forms.add("vote .sync .ballot .b32", lower_vote<Vote::ballot>);
  forms.add("match .any|.all .sync .b32|.b64",
            [](Lowering& l) { lower_simple(l, l.has(".all") ? match<true> : match<false>, l.type()); });
  for (const char* pattern : {"redux .sync .add|.min|.max .u32|.s32", "redux .sync .and|.or|.xor .b32"}) {
    forms.add(pattern, [](Lowering& l) {
      lower_simple(l, l.has(".s32") ? reduction<int32_t>(l) : reduction<uint32_t>(l), l.type());
    });
  }
  forms.add("redux .sync .min|.max [.abs] [.NaN] .f32", lower_float_reduction);
  forms.add("elect .sync", [](Lowering& l) {
    l.expect_operands(2);
    emit_collective(l, elect, {l.constant(0, Type::b32)});
  });
  forms.add("bar .warp .sync", [](Lowering& l) {
    l.expect_operands(1);
    const bool is_whole = l.operand(0).kind == ptx::Operand::Kind::integer &&
                          static_cast<Lanes>(l.operand(0).value) == kAllLanes;
    if (!is_whole) l.kernel().abilities().orders_some_lanes = true;
    emit_collective(
        l, [](const Op&, Warp&, const Exchange&) {}, {l.constant(0, Type::b32)},
        is_whole && has_wide_vectors() ? synchronize_whole_warp : meet, Quorum::masked_and_ordered);
  });
  forms.add("activemask .b32", [](Lowering& l) { lower(l, {active_mask, 0}); });
}

}  // namespace warpcheck::machine::isa
