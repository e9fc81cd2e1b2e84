// The operations of RoleOps.td.
//
// Each role is a thread. A role cannot test an aref, only wait on it, so the
// values that it gets, and whether it deadlocks, are the same in any schedule.

#include "Semantics.h"

#include "tile/Compiler/Session.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

struct interpreter::Ring {
  struct Slot {
    SmallVector<Tile, 2> values;
    /// The roles that have yet to give it back.
    size_t borrowers = 0;
  };

  int64_t depth = 0;
  size_t gettingRoles = 0;
  int64_t puts = 0;
  /// By role.
  std::map<int, int64_t> gets;
  /// Those that are not empty, by the number of puts before theirs.
  std::map<int64_t, Slot> slots;
};

/// The roles of one item. They touch its rings only through `when`.
class interpreter::Team {
public:
  explicit Team(RolesOp op) {
    for (RoleOp role : op.getOps<RoleOp>())
      members.push_back({role});
  }

  LogicalResult run(Frame &outer) {
    std::vector<std::thread> threads;
    threads.reserve(members.size());
    for (size_t role = 0; role < members.size(); ++role)
      threads.emplace_back([&, role] { runRole(outer, role); });
    for (std::thread &thread : threads)
      thread.join();
    return failure(outer.call.hasFailed);
  }

  /// Waits at `op` until `isReady`, then acts, all under the team's lock.
  LogicalResult when(Operation *op, Frame &frame, function_ref<bool()> isReady,
                     function_ref<void()> act) {
    std::unique_lock lock(mutex);
    Member &member = members[frame.role];
    member.waitsAt = op;
    member.isReady = isReady;
    stopIfDeadlocked(frame);
    changed.wait(lock, [&] { return isDeadlocked || isReady(); });
    member.waitsAt = nullptr;
    if (isDeadlocked)
      return failure();
    act();
    changed.notify_all();
    return success();
  }

private:
  struct Member {
    RoleOp op;
    bool isDone = false;
    Operation *waitsAt = nullptr;
    function_ref<bool()> isReady;
  };

  void runRole(Frame frame, size_t role) {
    frame.team = this;
    frame.role = static_cast<int>(role);
    // If it fails, the call has its error, and the others end or deadlock.
    (void)frame.run(*members[role].op.getBody());
    std::lock_guard lock(mutex);
    members[role].isDone = true;
    stopIfDeadlocked(frame);
  }

  void stopIfDeadlocked(Frame &frame) {
    auto isStuck = [](Member &m) { return m.waitsAt && !m.isReady(); };
    auto first = llvm::find_if(members, isStuck);
    if (first == members.end() || llvm::any_of(members, [&](Member &m) {
          return !m.isDone && !isStuck(m);
        }))
      return;

    std::string message = "the roles are deadlocked";
    for (Member &member : members) {
      message += "\n  \"" + member.op.getName().str() + "\" ";
      if (member.isDone)
        message += "has finished";
      else
        message +=
            (isa<ArefPutOp>(member.waitsAt) ? "waits for an empty slot at "
                                            : "waits for a full slot at ") +
            describeLocation(member.waitsAt->getLoc());
    }
    (void)frame.fail(first->waitsAt, message, Error::Kind::Simulation);
    isDeadlocked = true;
    changed.notify_all();
  }

  std::vector<Member> members;
  bool isDeadlocked = false;
  std::mutex mutex;
  std::condition_variable changed;
};

static void runCreate(ArefCreateOp op, Frame &frame) {
  SmallPtrSet<Operation *, 4> getters;
  for (Operation *user : op->getUsers())
    if (isa<ArefGetOp>(user))
      getters.insert(user->getParentOfType<RoleOp>());
  // The compiler may choose the least depth, so that one must not deadlock.
  frame[op] = std::make_shared<Ring>(op.getLeastDepth().value_or(op.getDepth()),
                                     getters.size());
}

static Ring &ringOf(Value aref, Frame &frame) {
  return *frame.get<std::shared_ptr<Ring>>(aref);
}

static LogicalResult runPut(ArefPutOp op, Frame &frame) {
  Ring &ring = ringOf(op.getAref(), frame);
  auto isEmpty = [&] { return !ring.slots.contains(ring.puts - ring.depth); };
  return frame.team->when(op, frame, isEmpty, [&] {
    Ring::Slot &slot = ring.slots[ring.puts++];
    slot.borrowers = ring.gettingRoles;
    for (Value value : op.getValues())
      slot.values.push_back(frame.tile(value));
  });
}

static LogicalResult runGet(ArefGetOp op, Frame &frame) {
  Ring &ring = ringOf(op.getAref(), frame);
  auto isFull = [&, role = frame.role] { return ring.gets[role] < ring.puts; };
  return frame.team->when(op, frame, isFull, [&] {
    auto loan = std::make_shared<Loan>(&ring, ring.gets[frame.role]++);
    frame[op.getLoan()] = loan;
    for (auto [result, value] :
         llvm::zip_equal(op.getValues(), ring.slots[loan->sequence].values)) {
      Tile borrowed = value;
      borrowed.loan = isa<TensorType>(result.getType()) ? loan : nullptr;
      frame[result] = std::move(borrowed);
    }
  });
}

static LogicalResult runConsumed(ArefConsumedOp op, Frame &frame) {
  Ring &ring = ringOf(op.getAref(), frame);
  Loan &loan = *frame.get<std::shared_ptr<Loan>>(op.getLoan());
  if (loan.ring != &ring)
    return frame.fail(op, "the loan was never taken from this aref",
                      Error::Kind::Simulation);
  if (loan.endedBy)
    return frame.fail(op,
                      "the loan was already given back at " +
                          describeLocation(loan.endedBy->getLoc()),
                      Error::Kind::Simulation);
  loan.endedBy = op;
  auto always = [] { return true; };
  return frame.team->when(op, frame, always, [&] {
    if (--ring.slots[loan.sequence].borrowers == 0)
      ring.slots.erase(loan.sequence);
  });
}

void interpreter::defineRoles(Semantics &semantics) {
  semantics.define<RolesOp>(
      [](RolesOp op, Frame &frame) { return Team(op).run(frame); });
  // Its team runs it.
  semantics.define<RoleOp>([](RoleOp, Frame &) {});
  semantics.define<ArefCreateOp>(runCreate);
  semantics.define<ArefPutOp>(runPut);
  semantics.define<ArefGetOp>(runGet);
  semantics.define<ArefConsumedOp>(runConsumed);
}
