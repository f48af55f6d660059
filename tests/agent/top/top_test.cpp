#include <gmock/gmock.h>

#include <algorithm>
#include <clocale>
#include <string>
#include <vector>

#include "agent/top/cells.h"
#include "agent/top/chart.h"
#include "agent/top/model.h"
#include "agent/top/view.h"

namespace spillway::top {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr Screen kStandard{80, 24, true};
constexpr int kFirstTableRow = 12;

Sample sample_at(double seconds, const std::vector<Entry>& programs = {},
                 const std::vector<Entry>& files = {}) {
  Sample sample{{}, programs, files, files};
  sample.status.uptime_seconds = seconds;
  sample.status.set_point_cores = 0.02;
  return sample;
}

Model after_one_second(const std::vector<Entry>& programs, const std::vector<Entry>& files = {}) {
  Model model;
  model.add(sample_at(1));
  model.add(sample_at(2, programs, files));
  return model;
}

std::vector<std::string> text_of(const std::vector<Line>& lines) {
  std::vector<std::string> texts;
  for (const Line& line : lines) {
    std::string& text = texts.emplace_back();
    for (const Span& span : line) text += span.text;
  }
  return texts;
}

class Top : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(std::setlocale(LC_CTYPE, "C.UTF-8")); }
};

TEST_F(Top, RatesCoverTheLastIntervalAndRowsOfOneSubjectAddUp) {
  Model model;
  model.add(sample_at(10, {{{"dd"}, {.offered = 1000}}}));
  EXPECT_TRUE(model.rows(kPrograms).empty());
  const Sample next = sample_at(
      12, {{{"dd"}, {.offered = 1100, .shed = 50}}, {{"dd"}, {.offered = 100, .shed = 100}}});
  model.add(next);
  model.add(next);
  ASSERT_EQ(model.rows(kPrograms).size(), 1U);
  EXPECT_EQ(model.rows(kPrograms)[0].rates.offered, 100);
  EXPECT_EQ(model.rows(kPrograms)[0].drop_probability, 0.75);
}

TEST_F(Top, AProgramThatExpiresTakesNothingFromItsContainersRate) {
  Model model;
  model.add(sample_at(1, {{{"old", "c1"}, {.offered = 9000}}}));
  model.add(sample_at(2, {{{"a", "c1"}, {.offered = 10}}, {{"b", "c1"}, {.offered = 20}}}));
  ASSERT_EQ(model.rows(kContainers).size(), 1U);
  EXPECT_EQ(model.rows(kContainers)[0].rates.offered, 30);
}

TEST_F(Top, HistoryKeepsGapsAndIsBounded) {
  Model model;
  model.add(sample_at(1));
  model.add(sample_at(5));
  EXPECT_EQ(model.history().size(), 5U);
  model.add(sample_at(1e9));
  EXPECT_EQ(model.history().size(), Model::kHistorySeconds);
}

TEST_F(Top, TheMarginIsThatOfTheIntervalAndTheDropThatOfTheProgram) {
  const Subject file{"dd", "", "/data", "read"};
  Model model;
  model.add(sample_at(1, {}, {{file, {.read_bytes = 5000, .variance = 900, .samples = 5}}}));
  model.add(sample_at(3, {{{"dd"}, {.offered = 10, .shed = 9}}},
                      {{file, {.read_bytes = 6000, .variance = 2500, .samples = 9}}}));
  View view;
  view.apply(Action::kShowFiles, model, kStandard);
  // 1.96 * sqrt(2500 - 900) / 1000
  EXPECT_THAT(text_of(view.draw(model, kStandard, 0)),
              Contains(ContainsRegex("^/data +dd +read +500 B +7.8% +0 +90.0%")));
}

TEST_F(Top, NamesAreEscapedAndMeasuredInCells) {
  EXPECT_EQ(displayable("a\x1b[2J\n", true), "a\\x1b[2J\\n");
  EXPECT_EQ(displayable("é", false), "\\xc3\\xa9");
  EXPECT_EQ(width_of("日本e\u0301"), 5);
  EXPECT_EQ(fit("日本語", 4), "日~ ");
  EXPECT_EQ(fit("/var/log/app", 6, Keep::kEnd), "~g/app");
}

TEST_F(Top, NumbersRoundWithoutMisleading) {
  EXPECT_EQ(format_count(999.6), "1.0k");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_percent(0.99999), ">99.9%");
  EXPECT_EQ(format_percent(0.00001), "<0.1%");
  EXPECT_EQ(format_millicores(0.02), "20m");
}

TEST_F(Top, TheChartDrawsUseAgainstTheSetPoint) {
  const std::deque<CpuPoint> history{{0.005, 0.02}, {0.02, 0.02}, {0.025, 0.02}};
  EXPECT_THAT(text_of(draw_chart(history, {11, 4, true})),
              ElementsAre("   20m │__▄", "       │ ██", "    0m │▄██", "        now"));
}

TEST_F(Top, ASpikeIsCutRatherThanFlatteningTheChart) {
  const std::deque<CpuPoint> history{{0.005, 0.02}, {0.9, 0.02}, {0.02, 0.02}};
  EXPECT_THAT(text_of(draw_chart(history, {11, 4, true})),
              ElementsAre("   20m │_▲_", "       │ ██", "    0m │▄██", "        now"));
}

TEST_F(Top, SortsAndScrolls) {
  std::vector<Entry> programs;
  for (int i = 10; i < 50; ++i)
    programs.push_back({{"p" + std::to_string(i)}, {.offered = 1. * i}});
  const Model model = after_one_second(programs);
  View view;
  const auto first_after = [&](Action action) {
    view.apply(action, model, kStandard);
    return text_of(view.draw(model, kStandard, 0))[kFirstTableRow];
  };
  EXPECT_THAT(first_after(Action::kUp), StartsWith("p49"));
  EXPECT_THAT(first_after(Action::kPageDown), StartsWith("p38"));
  EXPECT_THAT(first_after(Action::kEnd), StartsWith("p20"));
  EXPECT_THAT(first_after(Action::kDown), StartsWith("p20"));
  EXPECT_THAT(first_after(Action::kReverse), StartsWith("p10"));
  view.apply(Action::kSortByPrevious, model, kStandard);
  EXPECT_THAT(first_after(Action::kSortByPrevious), StartsWith("p10"));
  EXPECT_THAT(first_after(Action::kReverse), StartsWith("p49"));
}

TEST_F(Top, SaysWhenTheAgentIsSilent) {
  EXPECT_THAT(text_of(View().draw(after_one_second({}), kStandard, 7))[0],
              HasSubstr("NO ANSWER FOR 7 s"));
}

TEST_F(Top, FitsEveryScreenAndIsAsciiWithoutUnicode) {
  const std::string name = "日本語日本語日本語日本語\x1b\xff";
  const Model model = after_one_second({{{name}, {.offered = 1e18}}},
                                       {{{name, "", name + name, "read"}, {.read_bytes = 1e18}}});
  View view;
  for (const int columns : {0, 1, 9, 24, 47, 80, 133}) {
    for (const int rows : {0, 1, 2, 6, 16, 24}) {
      for (std::size_t turn = 0; turn < 2 * kTabCount; ++turn) {
        const Screen screen{columns, rows, turn < kTabCount};
        view.apply(Action::kNextTab, model, screen);
        view.apply(Action::kSortByNext, model, screen);
        const std::vector<std::string> lines = text_of(view.draw(model, screen, 0));
        ASSERT_EQ(std::ssize(lines), rows);
        for (const std::string& line : lines) {
          ASSERT_LE(width_of(line), columns) << line;
          ASSERT_TRUE(std::all_of(line.begin(), line.end(), [&](unsigned char byte) {
            return byte >= ' ' && (screen.unicode || byte < 0x7f);
          })) << line;
        }
      }
    }
  }
}

}  // namespace
}  // namespace spillway::top
