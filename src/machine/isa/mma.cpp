// mma and wmma.mma. The fragments are gathered into whole matrices, which are multiplied row by row.
#include "machine/definedness.hpp"
#include "machine/isa/fragment.hpp"
#include "machine/isa/moderate_product.hpp"
#include "machine/isa/quick_floats.hpp"

namespace warpcheck::machine::isa {
namespace {

// Operands: the registers of D, A, B and C, then a sparse A's metadata.
struct Product {
  Fragment a, b, c, d;
  bool is_sparse = false;
  bool saturates = false;
  bool counts_differences = false;
  bool is_by_quad_pairs = false;
  uint32_t batch = 0;  // How many products are summed with one rounding.
  // For each element of A, where the row of B that it multiplies begins. Empty if A is sparse.
  std::vector<uint16_t> starts;
};

constexpr size_t kMostElements = 4096;
constexpr size_t kMostFloats = 512;

float widened(uint32_t bits, Element element) {
  if (element == Element::e4m3) return static_cast<float>(decode(kE4m3, bits));
  return widened_half<Type::f16>(element == Element::e5m2 ? bits << 8 : bits);
}

template <class Word, class T, class Convert>
void gather_with(const Warp& warp, const Fragment& fragment, const Value* registers, T* matrix,
                 Convert convert) {
  const uint32_t bits = bits_of(fragment.element);
  constexpr uint32_t kWordBits = kBitsIn<Word>;
  for (uint32_t index = 0; index < fragment.places.size(); ++index) {
    const Word* words = warp.lanes<Word>(registers[index * bits / kWordBits].slot);
    const uint32_t shift = index * bits % kWordBits;
    PerLane<T> values;
#pragma GCC ivdep
    for (int lane = 0; lane < kWarpSize; ++lane) values[lane] = convert(words[lane] >> shift);
    const PerLane<uint16_t>& places = fragment.places[index];
    for_each_lane(kAllLanes, [&](int lane) { matrix[places[lane]] = values[lane]; });
  }
}

void gather(const Warp& warp, const Fragment& fragment, const Value* registers, float* matrix) {
  const auto with = [&](auto convert) { gather_with<uint32_t>(warp, fragment, registers, matrix, convert); };
  const Element element = fragment.element;
  if (element == Element::f16) return with([](uint32_t bits) { return widened(bits, Element::f16); });
  if (bits_of(element) == 8) return with([=](uint32_t bits) { return widened(bits, element); });
  const uint32_t shift = 32 - bits_of(element);
  const uint32_t kept = element == Element::tf32 ? UINT32_MAX << 13 : UINT32_MAX;
  with([=](uint32_t bits) { return std::bit_cast<float>(bits << shift & kept); });
}

void gather(const Warp& warp, const Fragment& fragment, const Value* registers, int32_t* matrix) {
  const uint32_t above = 32 - bits_of(fragment.element);
  const bool is_signed = fragment.element == Element::s4 || fragment.element == Element::s8;
  gather_with<uint32_t>(warp, fragment, registers, matrix, [=](uint32_t bits) -> int32_t {
    return is_signed ? static_cast<int32_t>(bits << above) >> above : bits << above >> above;
  });
}

void gather(const Warp& warp, const Fragment& fragment, const Value* registers, double* matrix) {
  gather_with<uint64_t>(warp, fragment, registers, matrix,
                        [](uint64_t bits) { return std::bit_cast<double>(bits); });
}

template <class T>
void scatter(const Warp& warp, const Fragment& fragment, const Value* registers, const T* matrix) {
  for (uint32_t index = 0; index < fragment.places.size(); ++index) {
    const PerLane<uint16_t>& places = fragment.places[index];
    if (fragment.element == Element::f16) {
      uint16_t* halves = warp.lanes<uint16_t>(registers[index / 2].slot) + index % 2;
      for_each_lane(warp.active(), [&](int lane) {
        halves[2 * lane] = rounded_half<Type::f16>(static_cast<float>(matrix[places[lane]]));
      });
    } else {
      T* results = warp.lanes<T>(registers[index].slot);
      for_each_lane(warp.active(), [&](int lane) { results[lane] = matrix[places[lane]]; });
    }
  }
}

// Each unit of a sparse A stands for one of four units in a row, and two bits of metadata say which.
void find_sparse_starts(const Product& product, const uint32_t* metadata, uint32_t selector,
                        uint16_t* starts) {
  const uint32_t bits = bits_of(product.a.element);
  const uint32_t unit = bits >= 16 ? 16 : 8;
  const uint32_t length = product.a.columns;
  const uint32_t holders = length * bits / unit / 8;
  for (uint32_t row = 0; row < product.a.rows; ++row) {
    for (uint32_t term = 0; term < length; ++term) {
      const uint32_t index = term * bits / unit;
      // The fields of two rows eight apart alternate, in runs of 8 or 16, through some lanes of a quad.
      const uint32_t run = unit == 16 ? 8 : 16;
      const uint32_t field = (index / run * 2 + row / 8) * run + index % run;
      const uint32_t lane = row % 8 * 4 + (selector * holders + field / 16) % 4;
      const uint32_t choice = metadata[lane] >> field % 16 * 2 & 3;
      const uint32_t first_bit = (index / 2 * 4 + choice) * unit + term * bits % unit;
      starts[row * length + term] = first_bit / bits * product.b.columns;
    }
  }
}

void multiply(const Product& product, const int32_t* a, const int32_t* b, int32_t* c,
              const uint16_t* starts) {
  const uint32_t length = product.a.columns;
  for (uint32_t at = 0; at < product.c.rows * product.c.columns; at += kStrip) {
    const uint32_t first = at / product.c.columns * length;
    const int32_t* strips = b + at % product.c.columns;
    Strip<int32_t> sums{};
    for (uint32_t term = first; term < first + length; ++term) {
      const int32_t* row = strips + starts[term];
#pragma GCC unroll 1
      for (uint32_t column = 0; column < kStrip; ++column)
        sums[column] += product.counts_differences ? a[term] ^ row[column] : a[term] * row[column];
    }
    for (uint32_t column = 0; column < kStrip; ++column) {
      const int64_t sum = int64_t{c[at + column]} + sums[column];
      c[at + column] =
          static_cast<int32_t>(product.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum);
    }
  }
}

template <class T>
void multiply_in_order(const Product& product, const T* a, const T* b, T* c, const uint16_t* starts) {
  const uint32_t length = product.a.columns;
  const uint32_t width = product.c.columns;
  for (uint32_t term = 0; term < product.a.rows * length; ++term) {
    T* sums = c + term / length * width;
    for (uint32_t column = 0; column < width; ++column)
      sums[column] = std::fma(a[term], b[starts[term] + column], sums[column]);
  }
}

void multiply(const Product& product, const double* a, const double* b, double* c, const uint16_t* starts) {
  multiply_in_order(product, a, b, c, starts);
}

int32_t least_exponent(Element element) { return (element <= Element::f16 ? kF16 : kF32).least_exponent(); }

void multiply_in_batches(const Product& product, const float* a, const float* b, float* c,
                         const uint16_t* starts) {
  uint32_t extremes = has_wide_vectors() ? 0 : 1;
  const auto find_exponents = [&](const Fragment& fragment, const float* values, int32_t* exponents) {
    const int32_t least = least_exponent(fragment.element);
    for (size_t at = 0, count = fragment.places.size() * kWarpSize; at < count; ++at) {
      const int32_t exponent = exponents[at] = exponent_of(values[at], least);
      extremes |= (exponent != kNoExponent) & (std::abs(exponent) > kModerateExponent);
    }
  };
  alignas(32) std::array<int32_t, kMostFloats> a_exponents, b_exponents;
  find_exponents(product.a, a, a_exponents.data());
  find_exponents(product.b, b, b_exponents.data());
  const uint32_t length = product.a.columns;
  const bool sums_halves = product.c.element == Element::f16 && product.d.element == Element::f16;
  const int32_t least = (sums_halves ? kF16 : kF32).least_exponent();
  const uint32_t width = product.c.columns;
  const bool is_moderate =
      extremes == 0 && !sums_halves && !product.is_sparse && bits_of(product.a.element) != 8;
  const auto add_plainly = [&](uint32_t term, uint32_t left, Strip<float>& sums) {
    const Strip<double> totals = aligned_sums({a + term, &a_exponents[term]}, {b + left, &b_exponents[left]},
                                              starts + term, product.batch, sums, least);
    if (sums_halves) {
      for (uint32_t column = 0; column < kStrip; ++column)
        sums[column] = widened(encode(kF16, totals[column]), Element::f16) + 0.0F;
    } else {
      std::ranges::transform(totals, sums.begin(), chopped);
    }
  };
  const uint32_t at_once = std::min(width, 2 * kStrip);
  for (uint32_t row = 0; row < product.c.rows; ++row) {
    for (uint32_t term = row * length; term < (row + 1) * length; term += product.batch) {
      for (uint32_t left = 0; left < width; left += at_once) {
        float* sums = c + row * width + left;
        if (is_moderate) {
          const Factors of_a{a + term, &a_exponents[term]};
          const Factors of_b{b + starts[term] + left, &b_exponents[starts[term] + left]};
          if (at_once == kStrip ? add_moderate_products<1>(of_a, of_b, width, product.batch, sums)
                                : add_moderate_products<2>(of_a, of_b, width, product.batch, sums))
            continue;
        }
        for (uint32_t column = 0; column < at_once; column += kStrip)
          add_plainly(term, left + column, *reinterpret_cast<Strip<float>*>(sums + column));
      }
    }
  }
}

// An 8-bit product is two of half precision: one of each register's low bytes, and one of its high bytes.
void multiply_bytes(const Product& product, const float* a, const float* b, float* c,
                    const uint16_t* starts) {
  std::array<float, kMostFloats> sorted;
  std::array<uint16_t, kMostFloats> sorted_starts;
  const uint32_t length = product.a.columns;
  for (uint32_t term = 0; term < product.a.rows * length; ++term) {
    const uint32_t along = term % length;
    const uint32_t place = term - along + along / 2 % 2 * product.batch + along / 4 * 2 + along % 2;
    sorted[place] = a[term];
    sorted_starts[place] = starts[term];
  }
  multiply_in_batches(product, sorted.data(), b, c, sorted_starts.data());
}

// Where ptxas expands a product into several instructions, it usually adds C last.
void multiply(const Product& product, const float* a, const float* b, float* c, const uint16_t* starts) {
  if (!product.is_by_quad_pairs && bits_of(product.a.element) != 8)
    return multiply_in_batches(product, a, b, c, starts);
  if (product.is_by_quad_pairs && product.d.element == Element::f16)
    return multiply_in_order(product, a, b, c, starts);
  std::array<float, kMostFloats> sums{};
  (product.is_by_quad_pairs ? multiply_in_order<float> : multiply_bytes)(product, a, b, sums.data(), starts);
  for (uint32_t at = 0; at < product.c.rows * product.c.columns; ++at) c[at] = canonical(c[at] + sums[at]);
}

// For each element, its origin if it is undefined, and otherwise 0.
std::vector<Origin> origins_in(const Warp& warp, const Fragment& fragment, const Value* registers) {
  std::vector<Origin> origins(fragment.places.size() * kWarpSize);
  const uint32_t bits = bits_of(fragment.element);
  for (uint32_t index = 0; index < fragment.places.size(); ++index) {
    const UndefinedBits* shadow_bits =
        warp.frame().shadow.find(registers[index / fragment.per_register()].slot, warp.active());
    const uint64_t mask = UINT64_MAX >> (64 - bits) << index % fragment.per_register() * bits;
    for (const int lane : EachLane(shadow_bits != nullptr ? shadow_bits->lanes & warp.active() : 0)) {
      if ((shadow_bits->bits[lane] & mask) != 0)
        origins[fragment.places[index][lane]] = shadow_bits->origins[lane];
    }
  }
  return origins;
}

struct Registers {
  const Value *d, *a, *b, *c, *metadata;

  Registers(const Product& product, const Op& op)
      : d(op.site->operands.data()),
        a(d + product.d.register_count()),
        b(a + product.a.register_count()),
        c(b + product.b.register_count()),
        metadata(c + product.c.register_count()) {}
};

// An undefined factor spoils the sums that it is in, unless it is an integer and meets a defined zero.
template <class T>
void propagate(Warp& warp, const Product& product, const Registers& registers, const T* a, const T* b,
               const uint16_t* starts) {
  RegisterShadow& shadow = warp.frame().shadow;
  if (std::none_of(registers.d, registers.metadata,
                   [&](const Value& value) { return shadow.find(value.slot, warp.active()) != nullptr; })) {
    return;
  }
  const std::vector<Origin> of_a = origins_in(warp, product.a, registers.a);
  const std::vector<Origin> of_b = origins_in(warp, product.b, registers.b);
  std::vector<Origin> of_d = origins_in(warp, product.c, registers.c);
  const bool zero_wins = std::is_integral_v<T> && !product.counts_differences;
  const uint32_t width = product.c.columns;
  for (uint32_t term = 0; term < of_a.size(); ++term) {
    Origin* sums = &of_d[term / product.a.columns * width];
    for (uint32_t column = 0, other = starts[term]; column < width; ++column, ++other) {
      if (zero_wins && ((a[term] == 0 && of_a[term] == 0) || (b[other] == 0 && of_b[other] == 0))) continue;
      sums[column] = std::max({sums[column], of_a[term], of_b[other]});
    }
  }
  const uint32_t per_register = product.d.per_register();
  const uint32_t bits = bits_of(product.d.element);
  for (uint32_t index = 0; index < product.d.register_count(); ++index) {
    shadow.define(registers.d[index].slot, warp.active());
    for (const int lane : EachLane(warp.active())) {
      uint64_t undefined = 0;
      for (uint32_t part = 0; part < per_register; ++part) {
        const Origin origin = of_d[product.d.places[index * per_register + part][lane]];
        if (origin == 0) continue;
        undefined |= UINT64_MAX >> (64 - bits) << part * bits;
        shadow.undefine(registers.d[index].slot, lane, undefined, origin | kComputed);
      }
    }
  }
}

struct ProductMode {
  Rounding rounding;
  uint8_t selector;
};

template <class T>
const Op* multiply_and_add(const Op* op, Warp& warp) {
  const auto& product = *reinterpret_cast<const Product*>(op->immediate);
  const auto [rounding, selector] = op->mode<ProductMode>();
  const Registers registers(product, *op);
  constexpr size_t kRoom = std::is_integral_v<T> ? kMostElements : kMostFloats;
  alignas(32) std::array<T, kRoom> a, b, c;
  gather(warp, product.a, registers.a, a.data());
  gather(warp, product.b, registers.b, b.data());
  gather(warp, product.c, registers.c, c.data());
  std::array<uint16_t, kRoom> sparse_starts;
  if (product.is_sparse)
    find_sparse_starts(product, warp.lanes<uint32_t>(registers.metadata->slot), selector,
                       sparse_starts.data());
  const uint16_t* starts = product.is_sparse ? sparse_starts.data() : product.starts.data();
  if (may_be_undefined(*op, warp)) propagate(warp, product, registers, a.data(), b.data(), starts);
  {
    const HostRounding scope(rounding);
    multiply(product, a.data(), b.data(), c.data(), starts);
  }
  scatter(warp, product.d, registers.d, c.data());
  return op + 1;
}

// Half precision's m8n8k4 is four products, each held by two quads that are 16 lanes apart. Here their rows
// are stacked.
Fragment of_quad_pairs(Role role, Element element, bool is_row_major) {
  Fragment fragment{element, role == Role::b ? 16U : 32U, role == Role::a ? 4U : 8U};
  fragment.places.resize(role == Role::accumulator ? 8 : 4);
  for (uint32_t index = 0; index < fragment.places.size(); ++index) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const uint32_t half = lane / 16 * 4;
      uint32_t row = is_row_major ? lane % 4 : index;
      uint32_t column = is_row_major ? index : lane % 4;
      if (element == Element::f32) {
        row = (lane & 1) + (index & 2);
        column = (index & 5) + (lane & 2);
      }
      (role == Role::b ? column : row) += half;
      fragment.places[index][lane] = (lane / 4 % 4 * fragment.rows / 4 + row) * fragment.columns + column;
    }
  }
  return fragment;
}

Product product_of(const Lowering& l) {
  std::vector<Element> elements = elements_of(l);
  if (elements.size() == 2) elements.insert(elements.begin() + 1, 2, Element::f16);
  const Shape shape = shape_of(l);
  Product product{.is_sparse = l.has(".sp") || l.has(".sp::ordered_metadata"),
                  .saturates = l.has(".satfinite"),
                  .counts_differences = l.has(".xor"),
                  .is_by_quad_pairs = shape.k == 4 && elements[1] == Element::f16};
  std::vector<std::string_view> orders = modifiers_of(l.instruction().mnemonic);
  std::erase_if(orders, [](std::string_view modifier) { return modifier != ".row" && modifier != ".col"; });
  const auto fragment = [&](Role role, Element element) {
    if (product.is_by_quad_pairs)
      return of_quad_pairs(role, element,
                           role == Role::accumulator || orders[role == Role::a ? 0 : 1] == ".row");
    return Fragment::of(
        role, {shape.m, shape.n, product.is_sparse && role == Role::a ? shape.k / 2 : shape.k}, element);
  };
  product.d = fragment(Role::accumulator, elements[0]);
  product.a = fragment(Role::a, elements[1]);
  product.b = fragment(Role::b, elements[2]);
  product.c = fragment(Role::accumulator, elements[3]);
  const bool is_halved = bits_of(elements[1]) == 8 || (l.has(".mma") && elements[1] == Element::tf32);
  product.batch = product.a.columns / (is_halved ? 2 : 1);
  for (uint32_t term = 0; !product.is_sparse && term < product.a.rows * shape.k; ++term)
    product.starts.push_back((term / (shape.m * shape.k) * shape.k + term % shape.k) * shape.n);
  return product;
}

// Only the watch for NaNs needs to know which registers hold floats.
std::vector<Value> typed_as(const Fragment& fragment, std::vector<Value> registers) {
  for (Value& value : registers) {
    if (fragment.element == Element::f16) value.type = Type::f16x2;
    if (fragment.element == Element::bf16) value.type = Type::bf16x2;
    if (fragment.element == Element::f32 || fragment.element == Element::tf32) value.type = Type::f32;
    if (fragment.element == Element::f64) value.type = Type::f64;
  }
  return registers;
}

void lower_product(Lowering& l) {
  const Product& product = plan_for(l, [&] { return product_of(l); });
  l.expect_operands(product.is_sparse ? 6 : 4);
  emit_convergence(l);
  std::vector<Value> inputs;
  size_t operand = 0;
  for (const Fragment* fragment : {&product.a, &product.b, &product.c}) {
    const bool is_padded = l.has(".mma") && fragment != &product.c && fragment->element == Element::f16;
    const std::vector<Value> registers = typed_as(
        *fragment,
        fragment_inputs(l, ++operand, is_padded ? 8 : fragment->register_count(), fragment->register_type()));
    std::copy_n(registers.begin(), fragment->register_count(), std::back_inserter(inputs));
  }
  if (product.is_sparse) inputs.push_back(l.input(4, Type::b32));
  const ProductMode mode{FloatMode::rounding_of(l),
                         static_cast<uint8_t>(product.is_sparse ? l.operand(5).value : 0)};
  const Handler handler = is_integer(product.d.element)       ? vectorized<multiply_and_add<int32_t>>()
                          : product.d.element == Element::f64 ? vectorized<multiply_and_add<double>>()
                                                              : vectorized<multiply_and_add<float>>();
  l.emit(handler,
         typed_as(product.d, fragment_outputs(l, 0, product.d.register_count(), product.d.register_type())),
         inputs, {Flow::own})
      .with_mode(mode)
      .immediate = reinterpret_cast<int64_t>(&product);
}

}  // namespace

void add_mma_forms(Forms& forms) {
  const auto add_mma = [&](const std::string& dense, const std::string& sparse, const std::string& types) {
    forms.add("mma .sync .aligned " + dense + " .row .col " + types, lower_product);
    if (!sparse.empty())
      forms.add("mma .sp|.sp::ordered_metadata .sync .aligned " + sparse + " .row .col " + types,
                lower_product);
  };
  forms.add("mma .sync .aligned .m8n8k4 .row|.col .row|.col .f16|.f32 .f16 .f16 .f16|.f32", lower_product);
  add_mma(".m16n8k8|.m16n8k16", ".m16n8k16|.m16n8k32", ".f16|.f32 .f16 .f16 .f16|.f32");
  add_mma(".m16n8k8|.m16n8k16", ".m16n8k16|.m16n8k32", ".f32 .bf16 .bf16 .f32");
  add_mma(".m16n8k4|.m16n8k8", ".m16n8k8|.m16n8k16", ".f32 .tf32 .tf32 .f32");
  add_mma(".m16n8k16|.m16n8k32", ".m16n8k64", ".f16|.f32 .e4m3|.e5m2 .e4m3|.e5m2 .f16|.f32");
  add_mma(".m8n8k16|.m16n8k16|.m16n8k32", ".m16n8k32|.m16n8k64", "[.satfinite] .s32 .s8|.u8 .s8|.u8 .s32");
  add_mma(".m8n8k32|.m16n8k32|.m16n8k64", ".m16n8k64|.m16n8k128", "[.satfinite] .s32 .s4|.u4 .s4|.u4 .s32");
  add_mma(".m8n8k128|.m16n8k128|.m16n8k256", "", ".s32 .b1 .b1 .s32 .xor|.and .popc");
  add_mma(".m8n8k4|.m16n8k4|.m16n8k8|.m16n8k16", "", ".f64 .f64 .f64 .f64 [.rn|.rz|.rm|.rp]");

  const std::string any_order = "wmma .mma .sync .aligned .row|.col .row|.col ";
  const std::string large = any_order + ".m16n16k16|.m8n32k16|.m32n8k16 ";
  for (const std::string& pattern :
       {large + ".f16|.f32 .f16|.f32", large + ".f32 .bf16 .bf16 .f32",
        large + ".s32 .s8|.u8 .s8|.u8 .s32 [.satfinite]", any_order + ".m16n16k8 .f32 .tf32 .tf32 .f32",
        any_order + ".m8n8k4 [.rn|.rz|.rm|.rp] .f64 .f64 .f64 .f64"}) {
    forms.add(pattern, lower_product);
  }
  forms.add("wmma .mma .sync .aligned .row .col .m8n8k32 .s32 .s4|.u4 .s4|.u4 .s32 [.satfinite]",
            lower_product);
  forms.add("wmma .mma .xor|.and .popc .sync .aligned .row .col .m8n8k128 .s32 .b1 .b1 .s32", lower_product);
}

}  // namespace warpcheck::machine::isa
