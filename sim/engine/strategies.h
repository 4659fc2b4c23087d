// The ways of choosing a schedule. plan.h says what each does.
#pragma once

#include <memory>

#include "sim/engine/plan.h"

namespace waitlab::sim {

struct Point {
  ThreadId thread;
  uint32_t step;
  const Operation& operation;  // It has yet to happen.
};

// Makes a run's decisions. The scheduler writes down each one that departs from the plain run.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // Who runs next? `able` includes the running thread.
  virtual ThreadId preempt(const Point& point, ThreadSet able) = 0;
  // The same, when the running thread cannot go on and `usual` is next in line.
  virtual ThreadId resume(const Point& point, ThreadSet able, ThreadId usual) = 0;
  // In [0, max].
  virtual uint32_t staleness(const Point& point, uint32_t max) = 0;
  virtual bool fault(const Point& point, FaultId fault) = 0;
  virtual bool fails_spuriously(const Point& point) = 0;

  bool is_always_asked = false;  // Who runs next, even if only one thread can.
};

// The plan must outlive it.
std::unique_ptr<Strategy> make_strategy(Plan& plan);

}  // namespace waitlab::sim
