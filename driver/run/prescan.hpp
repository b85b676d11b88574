// One pass over all the cases before any runs: their cost, their digest, and this run's share.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/options/command.hpp"

namespace benchrnn {

// Splits cases into shards of about equal cost, the same way on every machine. The few heavy cases
// are placed first, heaviest first; each light one then goes to the shard that has least.
class Sharder {
 public:
  explicit Sharder(int64_t shards);

  // Of every case, before any is assigned.
  void preview(int64_t index, double cost);
  // In case order. Shards count from 1.
  int64_t assign(int64_t index, double cost);

 private:
  int64_t take_lightest(double cost);

  std::vector<std::pair<double, int64_t>> loads_;  // a heap of cost and shard
  std::vector<std::pair<double, int64_t>> heavy_;  // cost and index
  std::map<int64_t, int64_t> placed_;
};

struct Prescan {
  Sharder sharder;
  double cost = 0;  // of all shards
  std::string digest;
  std::set<std::string> replayed_dumps;  // --data paths with outputs of --dump that no case judges
};

// Also checks the --data and --dump folders, and throws a UsageError if one will not do.
Prescan prescan_cases(Command& command);

}  // namespace benchrnn
