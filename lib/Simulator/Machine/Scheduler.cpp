// Puts clusters on the chip, and runs their threads in a fixed order.
#include "Nvidia/Models.h"
#include "Report.h"

using namespace tile;
using namespace tile::sim;

void Thread::suspend() {
  state = State::Suspended;
  fiber.switchTo(grid->scheduler);
}

void Thread::wake() {
  if (state != State::Suspended)
    return;
  state = State::Ready;
  grid->ready.push_back(this);
}

void Thread::yield() {
  grid->ready.push_back(this);
  fiber.switchTo(grid->scheduler);
}

void Thread::yieldToAll() {
  grid->readyLast.push_back(this);
  fiber.switchTo(grid->scheduler);
}

Access Thread::makeAccess(Mode mode) const {
  return makeAccess(mode, Engine::Thread, knowledge.self, knowledge.tick);
}

Access Thread::makeAccess(Mode mode, Engine engine, Agent agent,
                          Tick tick) const {
  return {.tick = tick,
          .agent = agent,
          .mode = mode,
          .engine = engine,
          .instruction = static_cast<uint32_t>(
              instruction - grid->program.instructions.data()),
          .block = block->index,
          .item = item,
          .thread = static_cast<uint16_t>(index)};
}

void sim::wakeAll(std::vector<Thread *> &threads) {
  for (Thread *thread : threads)
    thread->wake();
  threads.clear();
}

Agent sim::addAgent(Thread &thread) {
  if (thread.cluster->agents == Knowledge::nobody)
    failInvalid(thread, "the simulator cannot follow this many mbarriers");
  return thread.cluster->agents++;
}

void sim::pollForInterruption(Grid &grid) {
  if (++grid.steps % 65536 == 0 && grid.limits.interrupted &&
      grid.limits.interrupted())
    Report("interrupted").say("the simulation was stopped").raise();
}

namespace {

/// What the models need of a thread's stack, below the kernel's frame.
constexpr size_t modelStackBytes = 128 * 1024;

void runThread(void *argument) {
  Thread &thread = *static_cast<Thread *>(argument);
  Grid &grid = *thread.grid;
  grid.program.entry(&thread, grid.arguments.data());
  catchFaults(grid, [&] { exitThread(thread); });
  thread.fiber.switchTo(grid.scheduler);
}

void createBlock(Grid &grid, Cluster &cluster, Block &block) {
  const KernelPlan &kernel = grid.launch.kernel;
  int lanes = grid.program.chip.lanesPerWarp;
  size_t chunks = (kernel.sharedBytes + chunkBytes - 1) / chunkBytes;
  block.shared.assign(kernel.sharedBytes, garbage);
  block.history.resize(chunks);
  block.mbarrierBytes.resize(chunks);
  block.threads.resize(kernel.threads);
  block.warps.resize((kernel.threads + lanes - 1) / lanes);
  block.liveThreads = kernel.threads;
  cluster.liveThreads += kernel.threads;
  allocateRegisters(grid, block);

  for (int index = 0; index < kernel.threads; ++index) {
    Thread &thread = block.threads[index];
    Warp &warp = block.warps[index / lanes];
    thread.grid = &grid;
    thread.cluster = &cluster;
    thread.block = &block;
    thread.warp = &warp;
    thread.index = index;
    thread.laneIndex = index % lanes;
    // Distinct from the items that a kernel names.
    thread.item = ~block.index;
    thread.knowledge.self = cluster.agents++;
    warp.threads = {&thread - thread.lane(), size_t(thread.lane()) + 1};
    warp.live |= Lanes{1} << thread.lane();
  }
  for (Warp &warp : block.warps)
    warp.wgmmas.agent = cluster.agents++;
}

class Scheduler {
public:
  explicit Scheduler(Grid &grid)
      : grid(grid), kernel(grid.launch.kernel),
        slots(std::max(multiprocessors / grid.launch.clusterSize, 1)),
        stacks(slots * grid.launch.clusterSize * kernel.threads,
               grid.program.frameBytes + modelStackBytes) {}

  void run();

private:
  /// Replaces the cluster in `slot` by the next one, if there is one.
  void fill(size_t slot);
  /// Null if none can run.
  Thread *takeNext();

  Grid &grid;
  const KernelPlan &kernel;
  size_t slots;
  Stacks stacks;
  uint32_t nextBlock = 0;
};

void Scheduler::fill(size_t slot) {
  grid.clusters[slot].reset();
  if (nextBlock == grid.launch.blocks)
    return;
  grid.clusters[slot] = std::make_unique<Cluster>();
  Cluster &cluster = *grid.clusters[slot];
  cluster.slot = slot;
  cluster.blocks.resize(grid.launch.clusterSize);
  size_t stack = slot * grid.launch.clusterSize * kernel.threads;
  for (Block &block : cluster.blocks) {
    block.index = nextBlock++;
    block.rank = block.index % grid.launch.clusterSize;
    createBlock(grid, cluster, block);
    for (Thread &thread : block.threads) {
      thread.fiber.start(stacks[stack++], runThread, &thread);
      grid.ready.push_back(&thread);
    }
  }
}

Thread *Scheduler::takeNext() {
  if (grid.ready.empty() && grid.readyLast.empty())
    for (const auto &cluster : grid.clusters)
      if (cluster)
        std::ranges::for_each(cluster->blocks, retryPolls);
  std::deque<Thread *> &queue =
      grid.ready.empty() ? grid.readyLast : grid.ready;
  if (queue.empty())
    return nullptr;
  Thread *thread = queue.front();
  queue.pop_front();
  return thread;
}

void Scheduler::run() {
  if (!stacks)
    throw std::bad_alloc();
  if (kernel.sharedBytes > grid.program.chip.sharedBytes)
    Report("invalid launch")
        .say("a block has at most ", grid.program.chip.sharedBytes,
             " bytes of shared memory, not ", kernel.sharedBytes)
        .raise();
  grid.clusters.resize(slots);
  for (size_t slot = 0; slot < slots; ++slot)
    fill(slot);

  while (Thread *thread = takeNext()) {
    grid.scheduler.switchTo(thread->fiber);
    if (grid.error)
      return;
    if (thread->cluster->liveThreads == 0)
      fill(thread->cluster->slot);
    pollForInterruption(grid);
  }
  for (const auto &cluster : grid.clusters)
    if (cluster)
      failDeadlock(grid);
}

} // namespace

Status sim::runGrid(const Program &program, const Launch &launch,
                    std::span<const Footprint> arrays, Items &items,
                    const SimulationLimits &limits,
                    std::span<BankCount> bankCounts) {
  items.startLaunch(program);
  Grid grid{program, launch, arrays, items, limits, bankCounts};
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    uint64_t bits = launch.arguments[i];
    if (launch.kernel.arguments[i].kind == KernelArgument::Kind::TensorMap)
      bits = reinterpret_cast<uint64_t>(&launch.tensorMaps[bits]);
    grid.arguments.push_back(bits);
  }
  for (const Footprint &array : arrays)
    grid.watched.push_back(std::ranges::any_of(arrays, [&](auto &other) {
      return other.use != Footprint::Use::ReadOnly && other.mayOverlap(array);
    }));

  catchFaults(grid, [&] { Scheduler(grid).run(); });
  return grid.error ? Status(*grid.error) : Success{};
}
