#include "agent/analyzer/detail.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "agent/system/text.h"

namespace spillway {
namespace {

// The samples may be scaled up by this many of their standard errors, and a little more.
constexpr double kPlausibleErrors = 5;
constexpr double kPlausibleSlack = 0.02;

}  // namespace

// Hands out one quantity of one interval, in whole units.
class Detail::Divider {
 public:
  Divider(const Amount& all, double total) : all_(all) {
    const double remainder = total - all.certain;
    if (all.estimated > 0 && remainder > 0) {
      const double error = std::sqrt(all.variance) / all.estimated;
      factor_ = std::min(remainder / all.estimated, 1 + kPlausibleErrors * error + kPlausibleSlack);
    }
    surplus_ = remainder - std::round(factor_ * all.estimated);
  }

  double take(const Amount& part) {
    const double before = std::round(given_);
    given_ += factor_ * part.estimated;
    return part.certain + std::round(given_) - before;
  }

  // Of part / all, to first order: an error in the part is partly an error in the whole too.
  double variance(const Amount& part) const {
    if (all_.estimated <= 0) return 0;
    const double share = part.estimated / all_.estimated;
    return factor_ * factor_ *
           ((1 - share) * (1 - share) * part.variance +
            share * share * std::max(all_.variance - part.variance, 0.0));
  }

  // Updates the surplus that is carried over, and returns the part that has waited long enough.
  double write_off(double& carried, bool last) const {
    const double stale = std::max(last ? surplus_ : std::min(surplus_, carried), 0.0);
    carried = surplus_ - stale;
    return stale;
  }

 private:
  Amount all_;
  double factor_ = 0;
  double surplus_ = 0;
  double given_ = 0;
};

void Detail::Amount::add(double value, double weight) {
  if (weight <= 1) {
    certain += value;
  } else {  // Horvitz and Thompson's estimate, and its variance
    estimated += weight * value;
    variance += weight * (weight - 1) * value * value;
  }
}

Detail::Amount& Detail::Amount::operator+=(const Amount& more) {
  certain += more.certain;
  estimated += more.estimated;
  variance += more.variance;
  return *this;
}

Detail::Share& Detail::Share::operator+=(const Share& more) {
  bytes += more.bytes;
  operations += more.operations;
  variance += more.variance;
  samples += more.samples;
  return *this;
}

Estimate Detail::Share::estimate() const {
  return {bytes, operations, std::sqrt(variance), samples};
}

Detail::Entry& Detail::entry_for(std::string_view name) {
  if (name.empty()) return unknown_;
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  if (name == kOtherName) return other_;
  if (name == kUnknownName) return unknown_;
  if (entries_.size() < kMostCandidates) return entries_[repair_utf8(name)];
  // The table is full, but the name may be in it as repaired. ASCII needs no repair.
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; })) return other_;
  const auto repaired = entries_.find(repair_utf8(name));
  return repaired != entries_.end() ? repaired->second : other_;
}

void Detail::add_sample(std::string_view name, double bytes, double weight, bool is_operation) {
  Samples& pending = entry_for(name).pending;
  pending.bytes.add(bytes, weight);
  pending.operations.add(is_operation ? 1 : 0, weight);
  ++pending.count;
}

void Detail::settle(const IoTotals& total, double now_seconds, bool last) {
  const auto for_each_entry = [this](const auto& action) {
    for (auto& [name, entry] : entries_) action(entry);
    action(other_);
    action(unknown_);
  };
  Samples all;
  for_each_entry([&](Entry& entry) {
    entry.newly_named = false;
    if (entry.pending.count == 0) return;
    all.bytes += entry.pending.bytes;
    all.operations += entry.pending.operations;
    entry.candidate_bytes += entry.pending.bytes.certain + entry.pending.bytes.estimated;
    entry.last_used_seconds = now_seconds;
    entry.expired = false;
  });
  end_absences(now_seconds);
  choose_names();

  Divider bytes(all.bytes, total.bytes + surplus_bytes_);
  Divider operations(all.operations, total.operations + surplus_operations_);
  Samples unnamed;
  const auto credit = [&](Share& share, const Samples& samples) {
    share += {bytes.take(samples.bytes), operations.take(samples.operations),
              bytes.variance(samples.bytes), samples.count};
  };
  for_each_entry([&](Entry& entry) {
    const Samples samples = std::exchange(entry.pending, {});
    if (entry.named || &entry == &unknown_) return credit(entry.share, samples);
    unnamed.bytes += samples.bytes;
    unnamed.operations += samples.operations;
    unnamed.count += samples.count;
  });
  credit(other_.share, unnamed);
  unknown_.share.bytes += bytes.write_off(surplus_bytes_, last);
  unknown_.share.operations += operations.write_off(surplus_operations_, last);

  // Make room for newcomers, but let the best candidates go on building their case.
  if (entries_.size() <= 2 * kMostNamed) return;
  std::vector<double> cases;
  for (const auto& [name, entry] : entries_) {
    if (!entry.named) cases.push_back(entry.candidate_bytes);
  }
  std::ranges::nth_element(cases, cases.begin() + kMostNamed, std::greater());
  std::erase_if(entries_, [cut = cases[kMostNamed]](const auto& item) {
    return !item.second.named && item.second.candidate_bytes <= cut;
  });
}

Detail::Item* Detail::weakest_named() {
  const auto strength = [](const Item& item) {
    return std::pair(!item.second.expired, item.second.candidate_bytes);
  };
  Item* weakest = nullptr;
  for (Item& item : entries_) {
    if (item.second.named && (!weakest || strength(item) < strength(*weakest))) weakest = &item;
  }
  return weakest;
}

void Detail::unname(Item& item) {
  auto& [name, entry] = item;
  (entry.expired ? displaced_after_expiry_ : other_.share) += std::exchange(entry.share, {});
  if (!entry.newly_named) absences_.push_back({.name_hash = Hash()(name)});
  entry.named = false;
  entry.candidate_bytes = 0;
  --named_;
}

void Detail::end_absences(double now_seconds) {
  for (Absence& absence : absences_) {
    absence.since_seconds = absence.since_seconds.value_or(now_seconds);
  }
  std::erase_if(absences_, [&](const Absence& absence) {
    return now_seconds - absence.since_seconds.value_or(now_seconds) > kAbsenceSeconds;
  });
}

// A candidate needs twice the bytes of the entry that it displaces, so that equals do not churn.
void Detail::choose_names() {
  std::vector<Entry*> candidates;
  for (auto& [name, entry] : entries_) {
    if (entry.named || entry.pending.count == 0) continue;
    if (std::ranges::find(absences_, Hash()(name), &Absence::name_hash) != absences_.end())
      continue;
    candidates.push_back(&entry);
  }
  std::ranges::sort(candidates, std::greater(), &Entry::candidate_bytes);
  for (Entry* candidate : candidates) {
    if (absences_.size() >= kMostCandidates) return;  // each name may become one more
    if (named_ >= most_named_) {
      Item* weakest = weakest_named();
      if (!weakest) return;
      const Entry& holder = weakest->second;
      if (!holder.expired && candidate->candidate_bytes <= 2 * holder.candidate_bytes) return;
      unname(*weakest);
    }
    candidate->named = candidate->newly_named = true;
    ++named_;
  }
}

void Detail::add_to_other(const IoTotals& total) {
  other_.share += {total.bytes, total.operations};
}

void Detail::limit_named(std::size_t count) {
  most_named_ = std::min(count, kMostNamed);
  while (named_ > most_named_) unname(*weakest_named());
}

void Detail::forget_names() {
  for (Item& item : entries_) {
    if (item.second.named) unname(item);
  }
  entries_ = Entries();
}

void Detail::expire(double before_seconds) {
  for (auto& [name, entry] : entries_) entry.expired = entry.last_used_seconds < before_seconds;
}

std::size_t Detail::exported_count() const {
  return std::ranges::count_if(
      entries_, [](const auto& item) { return item.second.named && !item.second.expired; });
}

void Detail::visit(bool with_expired, const Visitor& visitor) const {
  for (const auto& [name, entry] : entries_) {
    if (entry.named && (with_expired || !entry.expired)) visitor(name, entry.share.estimate());
  }
  Share other = other_.share;
  if (with_expired) other += displaced_after_expiry_;
  for (const auto& [name, rest] : {std::pair(kOtherName, other), {kUnknownName, unknown_.share}}) {
    if (rest.bytes > 0 || rest.operations > 0) visitor(name, rest.estimate());
  }
}

}  // namespace spillway
