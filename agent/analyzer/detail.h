#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/analyzer/snapshot.h"

namespace spillway {

// Divides one program's total, for one kind and direction, among the files or endpoints that its
// kept calls name.
//
// A call that was kept with certainty is credited as it is. What remains of an interval's total is
// shared in proportion to the other calls' weighted bytes, which is a ratio estimator. So the
// parts add up to the total and never fall. What the samples cannot plausibly explain is unknown.
class Detail {
 public:
  static constexpr std::size_t kMostNamed = 32;
  static constexpr std::size_t kMostCandidates = 256;
  // A name that is given again counts from 0. It waits out any usual interval between scrapes
  // first, so that no scraper sees its counter fall.
  static constexpr double kAbsenceSeconds = 120;

  // An empty name is unknown. `weight` is how many calls the sample stands for.
  void add_sample(std::string_view name, double bytes, double weight, bool is_operation);

  // Shares out `total`, which covers the same calls as the samples since the last time. A call at
  // the edge may be in one and not yet in the other, so a surplus waits one interval, unless
  // this is the `last`.
  void settle(const IoTotals& total, double now_seconds, bool last);

  // Credits a total that has no samples.
  void add_to_other(const IoTotals& total);

  // Folds the smallest named entries into (other), and names no more than `count` from now on.
  void limit_named(std::size_t count);

  // Stops exporting the entries last used before then. They stay in the summary until displaced.
  void expire(double before_seconds);

  // Folds every entry into (other) and frees its memory. Call only when settled.
  void forget_names();

  std::size_t size() const { return entries_.size(); }
  std::size_t exported_count() const;

  // Visits the named entries, then kOtherName and kUnknownName if they were used.
  using Visitor = std::function<void(std::string_view name, const Estimate&)>;
  void visit(bool with_expired, const Visitor& visitor) const;

 private:
  struct Amount {
    double certain = 0;
    double estimated = 0;
    double variance = 0;  // of `estimated`

    void add(double value, double weight);
    Amount& operator+=(const Amount& more);
  };

  struct Samples {
    Amount bytes;
    Amount operations;
    std::uint64_t count = 0;
  };

  struct Share {
    double bytes = 0;
    double operations = 0;
    double variance = 0;
    std::uint64_t samples = 0;

    Share& operator+=(const Share& more);
    Estimate estimate() const;
  };

  struct Entry {
    Samples pending;
    Share share;                 // since it was named
    double candidate_bytes = 0;  // since it was first seen: its claim to a name
    double last_used_seconds = 0;
    bool named = false;
    bool newly_named = false;  // in the last settling, so no scrape has shown it yet
    bool expired = false;
  };

  struct Absence {
    std::size_t name_hash = 0;
    std::optional<double> since_seconds;  // from the next settling
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  using Entries = std::unordered_map<std::string, Entry, Hash, std::equal_to<>>;
  using Item = Entries::value_type;

  class Divider;

  Entry& entry_for(std::string_view name);
  Item* weakest_named();
  void unname(Item& item);
  void end_absences(double now_seconds);
  void choose_names();

  Entries entries_;
  std::vector<Absence> absences_;
  Entry other_;
  Entry unknown_;
  Share displaced_after_expiry_;  // added to the exported (other), it would read as a burst
  std::size_t named_ = 0;
  std::size_t most_named_ = kMostNamed;
  double surplus_bytes_ = 0;
  double surplus_operations_ = 0;
};

}  // namespace spillway
