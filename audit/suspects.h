#pragma once
#include "audit/audit.h"
#include "audit/names.h"
#include "audit/prices.h"

namespace perch::audit {

// One kernel, under one shape of block. Its tables have their names.
struct Subject {
  const Trace& trace;
  const Prices& prices;
  const Target& target;
  Sources& sources;
};

// A finding that has not been priced beside the others yet.
struct Suspect : Finding {
  planner::Usage change;
  planner::Usage assembled;     // the part of it that the assembler makes by itself
  bool is_assumed = false;      // the rounds of a loop around it are not known
  bool is_only_note = false;    // whatever it costs
  bool is_always_told = false;  // a plain fault, which is a finding even where it is hidden
};

// Each adds those of one kind.
void suspect_divergent_constant(const Subject& subject, const Table& table,
                                std::vector<Suspect>& suspects);
void suspect_local_copy(const Subject& subject, const Table& table, std::vector<Suspect>& suspects);
void suspect_repeated_staging(const Subject& subject, const Table& table,
                              std::vector<Suspect>& suspects);
void suspect_unstaged_table(const Subject& subject, const Table& table,
                            std::vector<Suspect>& suspects);
void suspect_uniform_work(const Subject& subject, std::vector<Suspect>& suspects);

// "3.5x".
[[nodiscard]] std::string factor_text(double factor);

}  // namespace perch::audit
