#include "rewrite/proof/linear.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace warpcheck::rewrite {
namespace {

// With these limits, and atoms within 65 bits, no product or sum here leaves 127 bits.
constexpr size_t kMostTerms = 32;
const Wide kLargestFactor = power_of_two(52);
const Wide kLargestConstant = power_of_two(68);

// Bounding takes at most this many facts into a form, and looks only at the latest of a path.
constexpr int kMostEliminations = 6;
constexpr int kMostFactsSeen = 96;

Wide magnitude(Wide number) { return number < 0 ? -number : number; }

Wide wrapped_number(Wide number, int bits) {
  const int spare = 128 - bits;
  return static_cast<Wide>(static_cast<unsigned __int128>(number) << spare) >> spare;
}

Wide common_factor(Wide first, Wide second) {
  return std::gcd(static_cast<int64_t>(first), static_cast<int64_t>(second));
}

}  // namespace

int trailing_zeros(Wide number) { return std::countr_zero(static_cast<uint64_t>(number)); }

Range Range::of_type(int bits, bool is_signed) {
  const Wide low = is_signed ? -power_of_two(bits - 1) : 0;
  return {low, low + power_of_two(bits) - 1};
}

Form Form::of_atom(uint32_t atom, Wide factor) {
  Form form;
  form.terms = {{atom, factor}};
  return form;
}

Wide Form::factor_of(uint32_t atom) const {
  const auto found = std::ranges::find(terms, atom, &Term::atom);
  return found != terms.end() ? found->factor : 0;
}

bool Form::is_tame() const {
  return terms.size() <= kMostTerms && magnitude(constant) <= kLargestConstant &&
         std::ranges::all_of(terms,
                             [](const Term& term) { return magnitude(term.factor) <= kLargestFactor; });
}

Form Form::wrapped(int bits) const {
  Form form(wrapped_number(constant, bits));
  form.terms.reserve(terms.size());
  for (const auto& [atom, factor] : terms) {
    if (const Wide small = wrapped_number(factor, bits); small != 0) form.terms.push_back({atom, small});
  }
  return form;
}

Form operator+(const Form& first, const Form& second) {
  Form sum(first.constant + second.constant);
  sum.terms.reserve(first.terms.size() + second.terms.size());
  auto other = second.terms.begin();
  for (Term term : first.terms) {
    while (other != second.terms.end() && other->atom < term.atom) sum.terms.push_back(*other++);
    if (other != second.terms.end() && other->atom == term.atom) term.factor += other++->factor;
    if (term.factor != 0) sum.terms.push_back(term);
  }
  sum.terms.insert(sum.terms.end(), other, second.terms.end());
  return sum;
}

Form operator*(Form form, Wide factor) {
  if (factor == 0) return {};
  form.constant *= factor;
  for (Term& term : form.terms) term.factor *= factor;
  return form;
}

Facts common_facts(Facts first, Facts second) {
  while (first != second && first != nullptr && second != nullptr) {
    Facts& longer = first->length > second->length ? first : second;
    longer = longer->earlier;
  }
  return first == second ? first : nullptr;
}

uint32_t Atoms::add(Atom atom) {
  atoms_.push_back(std::move(atom));
  return atoms_.size() - 1;
}

Range Atoms::plain_range(const Form& form) const {
  Range range{form.constant, form.constant};
  for (const auto& [atom, factor] : form.terms) {
    const Range& own = atoms_[atom].range;
    range.low += factor * (factor > 0 ? own.low : own.high);
    range.high += factor * (factor > 0 ? own.high : own.low);
  }
  return range;
}

std::vector<const Form*> Atoms::facts_about(const Form& form, const Facts& facts) const {
  std::vector<const Form*> found;
  int seen = 0;
  for (const FactList* list = facts.get(); list != nullptr && seen++ < kMostFactsSeen;
       list = list->earlier.get()) {
    if (!list->fact.is_only_nonzero) found.push_back(&list->fact.form);
  }
  for (const Term& term : form.terms) {
    for (const Form& fact : atoms_[term.atom].definition) found.push_back(&fact);
  }
  return found;
}

// Adding a multiple of a fact can only raise a form, so the sum's bound is the form's too. Each round adds
// the multiple that cancels an atom and leaves the lowest bound.
Wide Atoms::highest(const Form& form, const Facts& facts) const {
  struct Step {
    Form sum;
    Wide scale = 1;  // The sum bounds this multiple of the form.
    Wide bound = 0;
    const Form* fact = nullptr;
  };
  Wide best = plain_range(form).high;
  Step step{form};
  std::vector<const Form*> used;
  while (used.size() < kMostEliminations && !step.sum.is_constant() && step.sum.is_tame()) {
    Step next;
    for (const Form* fact : facts_about(step.sum, facts)) {
      if (std::ranges::count(used, fact) != 0) continue;
      for (const Term& term : fact->terms) {
        const Wide own = step.sum.factor_of(term.atom);
        if (own == 0 || (own > 0) == (term.factor > 0)) continue;
        const Wide common = common_factor(own, term.factor);
        const Wide scale = magnitude(term.factor) / common;
        Step tried{step.sum * scale + *fact * (magnitude(own) / common), step.scale * scale, 0, fact};
        if (!tried.sum.is_tame() || tried.scale > kLargestFactor) continue;
        tried.bound = floor_of(plain_range(tried.sum).high, tried.scale);
        if (next.fact == nullptr || tried.bound < next.bound) next = std::move(tried);
      }
    }
    if (next.fact == nullptr) break;
    step = std::move(next);
    used.push_back(step.fact);
    best = std::min(best, step.bound);
  }
  // The form moves in steps of its factors' common divisor.
  Wide stride = 0;
  if (!used.empty()) {
    for (const Term& term : form.terms) stride = common_factor(stride, term.factor);
  }
  return stride > 1 ? form.constant + floor_of(best - form.constant, stride) * stride : best;
}

int Atoms::zeros(const Form& form) const {
  int zeros = trailing_zeros(form.constant);
  for (const auto& [atom, factor] : form.terms)
    zeros = std::min(zeros, trailing_zeros(factor) + atoms_[atom].zeros);
  return zeros;
}

const Term* Atoms::root_in(const Form& form) const {
  for (const bool wants_loaded : {false, true}) {
    const auto is_wanted = [&](const Term& term) {
      const Root::Kind kind = atoms_[term.atom].root.kind;
      return wants_loaded ? kind == Root::Kind::loaded && term.factor == 1
                          : kind != Root::Kind::unknown && kind != Root::Kind::loaded;
    };
    const auto found = std::ranges::find_if(form.terms, is_wanted);
    if (found == form.terms.end()) continue;
    return found->factor == 1 && std::ranges::count_if(form.terms, is_wanted) == 1 ? &*found : nullptr;
  }
  return nullptr;
}

std::vector<uint32_t> Atoms::pointers_in(const Form& form) const {
  const Term* root = root_in(form);
  if (root == nullptr || atoms_[root->atom].root.kind == Root::Kind::loaded) return {};
  return atoms_[root->atom].choices.empty() ? std::vector{root->atom} : atoms_[root->atom].choices;
}

Facts Atoms::with(Facts facts, Fact fact) const {
  Form& form = fact.form;
  if (form.is_constant() || !form.is_tame()) return facts;
  if (fact.is_only_nonzero) {
    if (highest(form, facts) <= 0) form = form * -1;
    if (lowest(form, facts) >= 0) fact = {form - 1};
  }
  if (!fact.is_only_nonzero) {
    Wide common = 0;
    for (const Term& term : form.terms) common = common_factor(common, term.factor);
    for (Term& term : form.terms) term.factor /= common;
    form.constant = floor_of(form.constant, common);
  }
  const size_t length = facts != nullptr ? facts->length + 1 : 1;
  return std::make_shared<FactList>(FactList{std::move(fact), std::move(facts), length});
}

}  // namespace warpcheck::rewrite
