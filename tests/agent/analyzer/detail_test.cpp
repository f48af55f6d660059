#include "agent/analyzer/detail.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>

namespace spillway {
namespace {

using Rows = std::map<std::string, Estimate>;

Rows rows_of(const Detail& detail, bool with_expired = true) {
  Rows rows;
  detail.visit(with_expired, [&](std::string_view name, const Estimate& estimate) {
    EXPECT_TRUE(rows.emplace(name, estimate).second) << name << " appears twice";
  });
  return rows;
}

IoTotals sum_of(const Rows& rows) {
  IoTotals sum;
  for (const auto& [name, row] : rows) sum += {row.bytes, row.operations};
  return sum;
}

std::string path(std::uint64_t number) { return "/" + std::to_string(number); }

TEST(DetailTest, CertainSamplesAreExactBesideEstimates) {
  Detail detail;
  detail.add_sample("/quiet", 7, 1, true);
  detail.add_sample("/quiet", 5, 1, false);
  for (int i = 0; i < 10; ++i) detail.add_sample("/flood", 100, 50, true);
  detail.settle({.bytes = 45012, .operations = 451}, 1, false);
  const Rows rows = rows_of(detail);
  EXPECT_EQ(rows.size(), 2);
  EXPECT_EQ(rows.at("/quiet").bytes, 12);
  EXPECT_EQ(rows.at("/quiet").operations, 1);
  EXPECT_EQ(rows.at("/quiet").standard_error, 0);
  EXPECT_EQ(rows.at("/flood").bytes, 45000);
  EXPECT_EQ(rows.at("/flood").samples, 10);
}

TEST(DetailTest, PartsAddUpToTheTotalAndNeverFall) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Detail detail;
    IoTotals truth;
    Rows before;
    for (int second = 1; second <= 20; ++second) {
      IoTotals total;
      const std::uint64_t one_in = 1ULL << random() % 10;
      for (std::uint64_t calls = random() % 1500; calls > 0; --calls) {
        const auto bytes = static_cast<double>(random() % 5000);
        total += {bytes, 1};
        if (random() % one_in != 0) continue;
        const std::uint64_t file = random() % (1 + random() % 600);
        detail.add_sample(file == 0 ? "" : path(file + second), bytes, static_cast<double>(one_in),
                          true);
      }
      truth += total;
      detail.settle(total, second, second == 20);
      detail.expire(second - 3);
      const Rows rows = rows_of(detail);
      EXPECT_LE(rows.size(), Detail::kMostNamed + 2);
      EXPECT_LE(sum_of(rows).bytes, truth.bytes);
      for (const auto& [name, row] : rows) {
        EXPECT_GE(row.bytes, before[name].bytes) << name;
        EXPECT_GE(row.operations, before[name].operations) << name;
      }
      before = rows;
    }
    EXPECT_EQ(sum_of(before).bytes, truth.bytes);
    EXPECT_EQ(sum_of(before).operations, truth.operations);
  }
}

TEST(DetailTest, IntervalsCoverTheTruthOfVeryUnequalFiles) {
  constexpr int kFiles = 20;
  constexpr int kSeeds = 100;
  constexpr int kSeconds = 15;
  constexpr double kKeep = 0.02;
  const auto calls_of = [](int file) { return 30000 / (file * file); };
  const auto size_of = [](int file) { return 512.0 * (1 + file % 3); };
  int covered = 0;
  int within_one_error = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    std::mt19937_64 random(seed);
    Detail detail;
    for (int second = 1; second <= kSeconds; ++second) {
      IoTotals total;
      for (int file = 1; file <= kFiles; ++file) {
        total += {calls_of(file) * size_of(file), static_cast<double>(calls_of(file))};
        const std::string name = path(file);
        for (int kept = std::binomial_distribution(calls_of(file), kKeep)(random); kept > 0;
             --kept) {
          detail.add_sample(name, size_of(file), 1 / kKeep, true);
        }
      }
      detail.settle(total, second, second == kSeconds);
    }
    Rows rows = rows_of(detail);
    for (int file = 1; file <= kFiles; ++file) {
      const Estimate& row = rows[path(file)];
      const double error = std::abs(row.bytes - kSeconds * calls_of(file) * size_of(file));
      covered += error <= 1.96 * row.standard_error;
      within_one_error += error <= row.standard_error;
    }
  }
  RecordProperty("covered", covered);
  EXPECT_GE(covered, 0.9 * kFiles * kSeeds);
  EXPECT_LE(within_one_error, 0.75 * kFiles * kSeeds) << "the intervals are too wide";
}

TEST(DetailTest, NamesAHotNewcomerAmongThousandsOfOneOffFiles) {
  Detail detail;
  std::uint64_t files = 0;
  for (int second = 1; second <= 10; ++second) {
    for (int i = 1; i <= 3000; ++i) {
      const bool hot = second > 5 && i % 100 == 0;
      detail.add_sample(hot ? "/hot" : path(++files), 100, 1, true);
    }
    detail.settle({.bytes = 300000, .operations = 3000}, second, false);
  }
  const Rows rows = rows_of(detail);
  EXPECT_EQ(rows.at("/hot").bytes, 5 * 30 * 100);
  EXPECT_EQ(sum_of(rows).bytes, 3000000);
}

TEST(DetailTest, AnImplausibleSurplusWaitsOneIntervalAndIsThenUnknown) {
  Detail detail;
  for (int i = 0; i < 1000; ++i) detail.add_sample("/small", 1, 10, true);
  detail.settle({.bytes = 1e9, .operations = 10001}, 1, false);
  EXPECT_FALSE(rows_of(detail).contains("(unknown)"));
  detail.settle({}, 2, false);
  const Rows rows = rows_of(detail);
  EXPECT_LT(rows.at("/small").bytes, 12000);
  EXPECT_EQ(rows.at("/small").bytes + rows.at("(unknown)").bytes, 1e9);
}

TEST(DetailTest, ASampleMayComeAnIntervalBeforeOrAfterItsTotal) {
  Detail detail;
  detail.add_sample("/early", 10, 1, true);
  detail.settle({}, 1, false);
  detail.settle({.bytes = 210, .operations = 2}, 2, false);
  detail.add_sample("/late", 200, 1, true);
  detail.settle({}, 3, true);
  const Rows rows = rows_of(detail);
  EXPECT_EQ(rows.size(), 2);
  EXPECT_EQ(sum_of(rows).bytes, 210);
}

TEST(DetailTest, SumsNamesThatAreEqualAfterRepairEvenInAFullTable) {
  Detail detail;
  detail.add_sample("/a\xff", 1000, 1, true);
  for (int i = 0; i < 1000; ++i) detail.add_sample(path(i), 1, 1, true);
  detail.add_sample("/a\xfe", 200, 1, true);
  detail.add_sample("/a\uFFFD", 30, 1, true);
  detail.settle({.bytes = 2230, .operations = 1003}, 1, true);
  EXPECT_EQ(rows_of(detail).at("/a\uFFFD").bytes, 1230);
}

TEST(DetailTest, ANameThatSpellsOtherOrUnknownJoinsIt) {
  Detail detail;
  for (const char* name : {"(other)", "(unknown)", ""}) detail.add_sample(name, 5, 1, true);
  detail.add_to_other({.bytes = 1});
  detail.settle({.bytes = 15, .operations = 3}, 1, true);
  EXPECT_EQ(rows_of(detail).at("(other)").bytes, 6);
  EXPECT_EQ(rows_of(detail).at("(unknown)").bytes, 10);
}

TEST(DetailTest, ALostNameStaysAwayLongerThanAScrapeInterval) {
  Detail detail;
  const auto is_named_at = [&](double second) {
    detail.add_sample("/a", 1, 1, true);
    detail.settle({.bytes = 1, .operations = 1}, second, false);
    return rows_of(detail).contains("/a");
  };
  EXPECT_TRUE(is_named_at(1));
  EXPECT_TRUE(is_named_at(2));
  detail.limit_named(0);
  detail.limit_named(1);
  EXPECT_FALSE(is_named_at(3));
  EXPECT_FALSE(is_named_at(120));
  EXPECT_TRUE(is_named_at(125));
  EXPECT_EQ(sum_of(rows_of(detail)).bytes, 5);
}

TEST(DetailTest, LimitingFoldsTheSmallestAndExpiryOnlyHides) {
  Detail detail;
  for (int file = 1; file <= 3; ++file) detail.add_sample(path(file), file, 1, true);
  detail.settle({.bytes = 6, .operations = 3}, 1, false);
  detail.limit_named(1);
  EXPECT_EQ(rows_of(detail, false).at("/3").bytes, 3);
  detail.expire(2);
  EXPECT_EQ(detail.exported_count(), 0);
  EXPECT_EQ(rows_of(detail).at("/3").bytes, 3);

  detail.add_sample("/new", 1, 1, true);
  detail.settle({.bytes = 1, .operations = 1}, 3, false);
  EXPECT_EQ(rows_of(detail, false).at("(other)").bytes, 3) << "old bytes would read as a burst";
  EXPECT_EQ(rows_of(detail).at("(other)").bytes, 6);
}

}  // namespace
}  // namespace spillway
