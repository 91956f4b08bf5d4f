// SYCL's main features, on the default device. Each case runs its kernels twice, checks the result
// against the host's, and prints it. Between the two runs it prints "checkpoint NAME" and reads a
// line of standard input, if there is one, so that the caller can move the job.
#include <cstdint>
#include <iostream>
#include <numeric>
#include <string>
#include <sycl/sycl.hpp>
#include <vector>

namespace {

constexpr size_t COUNT = 1 << 16;
constexpr size_t GROUP = 64;
using Word = uint32_t;
using Words = std::vector<Word>;

bool all_right = true;

template <typename Step>
void twice(const std::string &name, Step step) {
  step(1);
  std::cout << "checkpoint " << name << std::endl;
  std::string line;
  std::getline(std::cin, line);
  step(2);
}

template <typename Expected>
void report(const std::string &name, const Word *found, size_t count, Expected expected) {
  uint64_t sum = 0;
  size_t wrong = 0;
  for (size_t i = 0; i < count; i++) {
    sum = sum * 31 + found[i];
    wrong += found[i] != Word(expected(i));
  }
  std::cout << name << ": " << sum << ", " << wrong << " wrong" << std::endl;
  all_right &= wrong == 0;
}

Words counting() {
  Words words(COUNT);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

void buffers(sycl::queue &queue) {
  Words terms = counting();
  Words sums(COUNT, 5);
  {
    sycl::buffer in(terms);
    sycl::buffer out(sums);
    twice("buffers", [&](Word round) {
      queue.submit([&](sycl::handler &group) {
        sycl::accessor from(in, group, sycl::read_only);
        sycl::accessor to(out, group, sycl::read_write);
        group.parallel_for(COUNT, [=](sycl::id<1> i) { to[i] += from[i] * round; });
      });
      sycl::host_accessor seen(out);
      seen[0] += seen[1];
    });
  }
  report("buffers", sums.data(), COUNT, [](size_t i) { return i == 0 ? 19 : 5 + 3 * i; });
}

void unified(sycl::queue &queue, const std::string &name, sycl::usm::alloc kind) {
  Word *words = sycl::malloc<Word>(COUNT, queue, kind);
  Words host = counting();
  queue.copy(host.data(), words, COUNT).wait();
  twice(name, [&](Word round) {
    sycl::event filled = queue.fill(words, round, 16);
    queue.parallel_for(COUNT, filled, [=](sycl::id<1> i) { words[i] *= 3; }).wait();
    if (kind == sycl::usm::alloc::device) {
      queue.memset(words + 20, 0, sizeof(Word)).wait();
    } else {
      words[20] = words[19] - Word(round == 1 ? 57 : 171);
    }
  });
  queue.copy(words, host.data(), COUNT).wait();
  report(name, host.data(), COUNT, [](size_t i) { return i < 16 ? 6 : i == 20 ? 0 : 9 * i; });
  sycl::free(words, queue);
}

struct Node {
  Node *next;
  Word *words;
};

// A list in shared memory, whose nodes lead into each kind of allocation.
void pointers(sycl::queue &queue) {
  Node *first = nullptr;
  for (auto kind : {sycl::usm::alloc::device, sycl::usm::alloc::host, sycl::usm::alloc::shared}) {
    Node *added = sycl::malloc_shared<Node>(1, queue);
    *added = {first, sycl::malloc<Word>(COUNT, queue, kind)};
    queue.fill(added->words, Word(1), COUNT).wait();
    first = added;
  }
  twice("pointers", [&](Word round) {
    queue.parallel_for(COUNT, [=](sycl::id<1> i) {
      for (Node *at = first; at; at = at->next) at->words[i] += Word(i[0]) * round;
    });
    queue.wait();
  });
  Words host(3 * COUNT);
  for (Word *to = host.data(); first; to += COUNT) {
    Node node = *first;
    queue.copy(node.words, to, COUNT).wait();
    sycl::free(node.words, queue);
    sycl::free(first, queue);
    first = node.next;
  }
  report("pointers", host.data(), host.size(), [](size_t i) { return 1 + 3 * (i % COUNT); });
}

void reductions(sycl::queue &queue) {
  Word *totals = sycl::malloc_shared<Word>(2, queue);
  totals[0] = totals[1] = 0;
  twice("reductions", [&](Word round) {
    queue.parallel_for(sycl::range<1>(COUNT), sycl::reduction(totals, sycl::plus<>()),
                       sycl::reduction(totals + 1, sycl::maximum<>()),
                       [=](sycl::id<1> i, auto &sum, auto &most) {
                         sum += Word(i[0]) * round;
                         most.combine(Word(i[0]) * round);
                       });
    queue.wait();
  });
  report("reductions", totals, 2,
         [](size_t i) { return i == 0 ? 3 * COUNT * (COUNT - 1) / 2 : 2 * (COUNT - 1); });
  sycl::free(totals, queue);
}

void sub_groups(sycl::queue &queue) {
  Word *sums = sycl::malloc_shared<Word>(COUNT + 1, queue);
  queue.memset(sums, 0, (COUNT + 1) * sizeof(Word)).wait();
  twice("sub-groups", [&](Word round) {
    queue.parallel_for(sycl::nd_range<1>(COUNT, GROUP), [=](sycl::nd_item<1> item) {
      sycl::sub_group own = item.get_sub_group();
      size_t i = item.get_global_id(0);
      sums[i] += sycl::reduce_over_group(own, round, sycl::plus<>()) +
                 sycl::group_broadcast(own, Word(i));
      if (i == 0) sums[COUNT] = own.get_local_linear_range();
    });
    queue.wait();
  });
  size_t width = std::max<Word>(1, sums[COUNT]);
  report("sub-groups", sums, COUNT, [=](size_t i) { return 3 * width + 2 * (i - i % width); });
  sycl::free(sums, queue);
}

void local_memory(sycl::queue &queue) {
  Words words = counting();
  {
    sycl::buffer all(words);
    twice("local memory", [&](Word round) {
      queue.submit([&](sycl::handler &group) {
        sycl::accessor own(all, group);
        sycl::local_accessor<Word> tile(GROUP, group);
        group.parallel_for(sycl::nd_range<1>(COUNT, GROUP), [=](sycl::nd_item<1> item) {
          tile[item.get_local_id(0)] = own[item.get_global_id(0)];
          sycl::group_barrier(item.get_group());
          own[item.get_global_id(0)] = tile[item.get_local_id(0) ^ round];
        });
      });
    });
  }
  report("local memory", words.data(), COUNT, [](size_t i) { return i ^ 3; });
}

constexpr sycl::specialization_id<Word> FACTOR(1);

void constants(sycl::queue &queue) {
  Words host = counting();
  Word *words = sycl::malloc_device<Word>(COUNT, queue);
  queue.copy(host.data(), words, COUNT).wait();
  twice("specialisation constants", [&](Word round) {
    queue.submit([&](sycl::handler &group) {
      group.set_specialization_constant<FACTOR>(round + 4);
      group.parallel_for(COUNT, [=](sycl::id<1> i, sycl::kernel_handler kernel) {
        words[i] *= kernel.get_specialization_constant<FACTOR>();
      });
    });
    queue.wait();
  });
  queue.copy(words, host.data(), COUNT).wait();
  report("specialisation constants", host.data(), COUNT, [](size_t i) { return 30 * i; });
  sycl::free(words, queue);
}

// A graph is a command buffer. Its second run follows a pointer into memory that is newer than it.
void graph(sycl::queue &queue) {
  Node *first = nullptr;
  Node **head = sycl::malloc_shared<Node *>(1, queue);
  sycl::ext::oneapi::experimental::command_graph steps(queue);
  steps.add([&](sycl::handler &group) {
    group.parallel_for(COUNT, [=](sycl::id<1> i) {
      for (Node *at = *head; at; at = at->next) at->words[i] += Word(i[0]);
    });
  });
  auto recorded = steps.finalize();
  twice("graph", [&](Word) {
    Node *added = sycl::malloc_shared<Node>(1, queue);
    *added = {first, sycl::malloc_host<Word>(COUNT, queue)};
    std::fill_n(added->words, COUNT, 1);
    *head = first = added;
    queue.ext_oneapi_graph(recorded).wait();
  });
  report("graph", first->next->words, COUNT, [](size_t i) { return 1 + 2 * i; });
}

}  // namespace

int main() {
  sycl::queue queue;
  std::cerr << "on " << queue.get_device().get_platform().get_info<sycl::info::platform::version>()
            << std::endl;
  buffers(queue);
  unified(queue, "device memory", sycl::usm::alloc::device);
  unified(queue, "host memory", sycl::usm::alloc::host);
  unified(queue, "shared memory", sycl::usm::alloc::shared);
  pointers(queue);
  reductions(queue);
  sub_groups(queue);
  local_memory(queue);
  constants(queue);
  graph(queue);
  return all_right ? 0 : 1;
}
