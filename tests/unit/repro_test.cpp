#include "driver/options/repro.hpp"

#include <gtest/gtest.h>

#include "driver/options/command.hpp"
#include "driver/run/simplify.hpp"

namespace benchrnn {
namespace {

void expect_same_case(const Case& left, const Case& right) {
  for (const CaseOption& option : case_options()) {
    EXPECT_EQ(option.field.write(left), option.field.write(right)) << option.name;
  }
  EXPECT_EQ(static_cast<const ref::Shape&>(left.problem), right.problem);
}

TEST(Repro, ParsesBackToTheSameCase) {
  for (const char* setting : {"--seed=3", "--mode=B", "--canonical=true", "--engine=gpu:1"}) {
    Command({setting, "--random=300"}).for_each_case([](int64_t /*index*/, const Case& c) {
      expect_same_case(case_from_words(repro_words(c)), c);
      Command again(repro_words(c));
      ASSERT_EQ(again.case_count(), 1);
      again.for_each_case([&](int64_t /*index*/, const Case& read) { expect_same_case(read, c); });
    });
  }
}

TEST(Simplify, ComesToAnEndAtTheSimplestCase) {
  Command({"--random=50"}).for_each_case([](int64_t /*index*/, Case c) {
    int steps = 0;
    for (auto simpler = simplifications(c); !simpler.empty(); simpler = simplifications(c)) {
      c = simpler.back().simpler;
      ASSERT_LT(++steps, 5000);
    }
    EXPECT_EQ(repro_line(c), "--rnn --tag=any:any:any l1t1mb1sic1slc1dhc1dic1");
  });
}

}  // namespace
}  // namespace benchrnn
