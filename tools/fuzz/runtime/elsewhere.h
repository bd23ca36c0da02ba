// A second source file, as a program knows it. The plugin never sees its bodies, which are
// compiled with the driver.
#pragma once

template <class Real> struct Elsewhere {
  using Function = Real(Real);
  using Callback = void(void *data);

  static Real bend(Real);
  static Real total(const Real *eight);
  static void fill(Real *eight, int first);
  static void halve(Real *);
  static void reset(Real *);
  static void copy(void *to, const void *from, __SIZE_TYPE__);

  static Real input, output, *pointer;
  static void update();      ///< Sets `output` from `input`.
  static Real observe();     ///< Depends on `input`.
  static void keep(Real *);  ///< Sets `pointer`.
  static Real follow();      ///< Depends on what `pointer` points at.
  static void bendPointee(); ///< Changes it.
  static Real *scratch();    ///< The address of `input`.

  static Callback *hook;
  static Real integrate(Function *);
  static void call(Callback *, void *data);
  static void subscribe(Callback *, void *data);
  static void notify();
  static Function *bender();

  struct Spring {
    int turns;
    Real stiffness;
  };
  static Spring *makeSpring();
  static Real energy(const Spring *);
  static void release(Spring *);

  struct Force {
    virtual ~Force() = default;
    virtual Real at(Real position) const = 0;
  };
  static Force *makeForce(Real stiffness);
  static Real work(const Force &);

  struct Fault {
    Real value;
  };
  static void raise(Real);
  static void raiseInput();
  static void raiseIfOdd(int); ///< Throws its argument.
};
