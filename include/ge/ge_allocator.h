// How a program gives a session the memory for outputs whose shapes only a run can tell.
#pragma once

#include <cstddef>
#include <memory>

namespace ge {

class MemBlock;

class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  virtual MemBlock* Malloc(size_t size) = 0;
  virtual void Free(MemBlock* block) = 0;
  virtual MemBlock* MallocAdvise(size_t size, void* /*address*/) { return Malloc(size); }
};

using AllocatorPtr = std::shared_ptr<Allocator>;

class MemBlock {
 public:
  MemBlock(Allocator& allocator, void* address, size_t size) : allocator_(allocator), address_(address), size_(size) {}
  virtual ~MemBlock() = default;

  void* GetAddr() const { return address_; }
  size_t GetSize() const { return size_; }
  void SetSize(size_t size) { size_ = size; }
  size_t GetCount() const { return holders_; }
  size_t AddCount() { return ++holders_; }
  size_t SubCount() { return --holders_; }
  void Free() {
    if (holders_ != 0 && SubCount() == 0) allocator_.Free(this);
  }

 private:
  Allocator& allocator_;
  void* address_;
  size_t holders_ = 1, size_;
};

}  // namespace ge
