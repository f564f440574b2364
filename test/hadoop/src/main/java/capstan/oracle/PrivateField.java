package capstan.oracle;

import java.lang.reflect.Field;

/** A field of Hadoop's that has no setter. A release that renames it fails at once, by name. */
final class PrivateField {
  private final Field field;

  PrivateField(Class<?> owner, String name) {
    try {
      field = owner.getDeclaredField(name);
    } catch (NoSuchFieldException e) {
      throw new IllegalStateException(owner.getName() + " has no field " + name, e);
    }
    field.setAccessible(true);
  }

  Object get(Object target) {
    try {
      return field.get(target);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  void set(Object target, Object value) {
    try {
      field.set(target, value);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
