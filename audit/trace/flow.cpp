#include "audit/trace/flow.h"

#include <algorithm>

#include "core/base/text.h"

namespace perch::audit {
namespace {

using Edges = std::vector<std::vector<int>>;

// In the order of the text.
std::vector<Block> split_into_blocks(const std::vector<Op>& ops) {
  std::map<int, int> starts{{0, 0}};  // from an op to its block
  for (int at = 0; at < std::ssize(ops); ++at) {
    for (const int target : ops[at].targets) starts.insert({{target, 0}, {at + 1, 0}});
  }
  if (starts.size() > most_blocks) fail("it has more than 20,000 blocks between branches");
  std::vector<Block> blocks;
  for (auto& [op, block] : starts) {
    block = static_cast<int>(blocks.size());
    if (block > 0) blocks.back().end = op;
    blocks.push_back({op, static_cast<int>(ops.size())});
  }
  for (Block& block : blocks) {
    const Op& last = ops[block.end - 1];
    for (const int target : last.targets) block.next.push_back(starts[target]);
    if ((last.targets.empty() || last.guard >= 0) && block.end < std::ssize(ops)) {
      block.next.push_back(starts[block.end]);
    }
  }
  return blocks;
}

// In reverse postorder, without those that nothing reaches.
std::vector<Block> ordered(const std::vector<Block>& blocks) {
  std::vector<int> finished;
  std::vector<std::size_t> followed(blocks.size());
  std::vector<bool> seen(blocks.size());
  seen[0] = true;
  for (std::vector<int> path{0}; !path.empty();) {
    const int at = path.back();
    if (followed[at] == blocks[at].next.size()) {
      finished.push_back(at);
      path.pop_back();
    } else if (const int next = blocks[at].next[followed[at]++]; !seen[next]) {
      seen[next] = true;
      path.push_back(next);
    }
  }
  std::vector<Block> result;
  std::vector<int> numbers(blocks.size());
  for (auto at = finished.rbegin(); at != finished.rend(); ++at) {
    numbers[*at] = static_cast<int>(result.size());
    result.push_back(blocks[*at]);
  }
  for (Block& block : result) {
    for (int& next : block.next) next = numbers[next];
  }
  return result;
}

void find_dominators(std::vector<Block>& blocks, const Edges& sources) {
  const int count = static_cast<int>(blocks.size());
  for (int at = 1; at < count; ++at) {
    int& dominator = blocks[at].dominator;
    int paths = 0;
    for (int source : sources[at]) {
      if (source >= at) continue;
      if (paths++ == 0) dominator = source;
      while (source != dominator) {
        int& later = source > dominator ? source : dominator;
        later = blocks[later].dominator;
      }
    }
    blocks[at].last_join = paths > 1 ? at : blocks[dominator].last_join;
  }
  for (int at = count - 1; at > 0; --at) {
    blocks[blocks[at].dominator].dominated += blocks[at].dominated;
  }
  std::vector<int> numbered(count, 1);
  for (int at = 1; at < count; ++at) {
    const int dominator = blocks[at].dominator;
    blocks[at].order = blocks[dominator].order + numbered[dominator];
    numbered[dominator] += blocks[at].dominated;
  }
}

void find_loops(Flow& flow, const Edges& sources) {
  std::vector<int> depths;
  for (int header = 0; header < std::ssize(flow.blocks); ++header) {
    std::vector<int> pending = sources[header];
    std::erase_if(pending, [&](int source) { return !flow.dominates(header, source); });
    if (pending.empty()) continue;
    const int loop = static_cast<int>(flow.loops.size());
    const int outer = flow.blocks[header].loop;
    depths.push_back(outer < 0 ? 1 : depths[outer] + 1);
    if (depths.back() > most_loop_depth) fail("it has more than 16 loops within each other");
    flow.loops.push_back({header, pending[0], outer});
    flow.blocks[header].loop = loop;
    while (!pending.empty()) {
      const int at = pending.back();
      pending.pop_back();
      if (flow.blocks[at].loop == loop || !flow.dominates(header, at)) continue;
      flow.blocks[at].loop = loop;
      pending.insert(pending.end(), sources[at].begin(), sources[at].end());
    }
  }
}

}  // namespace

bool Flow::dominates(int first, int second) const {
  const int distance = blocks[second].order - blocks[first].order;
  return distance >= 0 && distance < blocks[first].dominated;
}

bool Flow::is_in_loop(int block, int loop) const {
  int around = blocks[block].loop;
  while (around > loop) around = loops[around].outer;
  return around == loop;
}

void find_blocks_and_loops(Flow& flow) {
  flow.blocks = ordered(split_into_blocks(flow.ops));
  Edges sources(
      flow.blocks.size());  // the latest first, which keeps the search for dominators short
  for (int at = static_cast<int>(flow.blocks.size()) - 1; at >= 0; --at) {
    for (const int next : flow.blocks[at].next) sources[next].push_back(at);
  }
  find_dominators(flow.blocks, sources);
  find_loops(flow, sources);
}

}  // namespace perch::audit
