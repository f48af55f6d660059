#include "agent/top/top.h"

#include <chrono>
#include <optional>
#include <vector>

#include "agent/top/feed.h"
#include "agent/top/model.h"
#include "agent/top/terminal.h"
#include "agent/top/view.h"

namespace spillway {

int top_command(const ConnectOptions& options) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPollPeriod{100};

  top::require_terminal();
  top::Feed feed(options);
  top::Terminal terminal;
  top::Model model;
  top::View view;

  Clock::time_point last_sample = Clock::now();
  int silence_shown = 0;
  for (std::optional action = top::Action::kRedraw; action != top::Action::kQuit;
       action = terminal.wait_for_action(kPollPeriod)) {
    if (action) view.apply(*action, model, terminal.size());
    const std::vector<top::Sample> samples = feed.take();
    for (const top::Sample& sample : samples) model.add(sample);
    if (!samples.empty()) last_sample = Clock::now();

    const int silence = static_cast<int>((Clock::now() - last_sample) / std::chrono::seconds(1));
    if (action || !samples.empty() || silence != silence_shown) {
      terminal.show(view.draw(model, terminal.size(), silence));
      silence_shown = silence;
    }
  }
  return 0;
}

}  // namespace spillway
