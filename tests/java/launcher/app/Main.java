package app;

import java.util.List;

/** Reports how it was launched. */
public class Main {
    public static void main(String[] args) {
        System.out.println("arguments: " + List.of(args));
        for (String name : List.of("greeting", "java.class.path", "sun.java.command", "jdk.module.main",
                "jdk.module.path")) {
            System.out.println(name + ": " + System.getProperty(name));
        }
        Module module = Main.class.getModule();
        ClassLoader loader = Main.class.getClassLoader();
        System.out.println("module: " + module.getName() + ", loader: " + (loader == null ? "boot" : loader.getName()));
        System.out.println("java.lang is open: " + Object.class.getModule().isOpen("java.lang", module));
        System.out.println("assertions: " + Main.class.desiredAssertionStatus());
    }
}
