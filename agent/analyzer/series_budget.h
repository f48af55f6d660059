#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "agent/analyzer/program.h"

namespace spillway {

// Keeps a scrape within metrics.max_series. Programs' own counters come first, and may take most
// of the room. The rest is held back for each container's (other), so that a pod's totals stay
// right when its programs fold. Histograms and detail have whatever is unused.
class SeriesBudget {
 public:
  explicit SeriesBudget(std::size_t max_series);

  // Sets lines aside for something else. Any beyond `reservable` are the host's (other)'s.
  std::size_t reservable() const;
  void reserve(std::size_t lines) { room_ -= std::min(room_, lines); }

  // Adds `more` to the program's series, unless that needs new series and there is no room.
  bool try_add(Program& program, const Totals& more, const Resources& resources = {});
  void release(Program& program);

  // A container's own series may use what is held back, too.
  bool try_add_container();
  void release_container();

  struct Extras {
    std::size_t with_durations = 0;  // how many of the programs, from the first
    std::size_t with_details = 0;
  };

  // Decides who has histograms and detail, and folds detail to fit. Takes the busiest first.
  Extras fit_extras(std::span<Program* const> programs) const;

 private:
  std::size_t room_;
  std::size_t used_ = 0;
  bool has_containers_ = false;
};

}  // namespace spillway
